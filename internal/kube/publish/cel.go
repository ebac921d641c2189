package publish

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// The expressions walk a value and look each part up in a table of its schema. One that spelt the schema out would take a
// server minutes to compile.

// celKinds has, by the letter that stands for it in the table, what a value must be and the types that it may have.
const celKinds = `{
'` + aString + `': [dyn('a string: put it in quotes'), dyn(string)],
'` + aBool + `': [dyn('true or false'), dyn(bool)],
'` + anInt + `': [dyn('an integer'), dyn(int)],
'` + anInt32 + `': [dyn('a 32-bit integer'), dyn(int)],
'` + intOrText + `': [dyn('an integer or a string'), dyn(int), dyn(string)],
'` + aQuantity + `': [dyn('a quantity, such as 500m or 1Gi'), dyn(int), dyn(double), dyn(string)],
'` + aList + `': [dyn('a list'), dyn(list)],
'` + anObject + `': [dyn('an object'), dyn(map)]}`

// An expression may have 100,000 characters, so the table has letters, and paths that start at their list.
const aString, aBool, anInt, anInt32, intOrText, aQuantity, aList, anObject = "s", "b", "i", "j", "t", "q", "l", "o"

// celLevel goes over a list of pairs of a path and a value, and then by NEXT over the parts of each value. It gives a sentence
// for each value that is not what the table says.
const celLevel = `.filter(E, E[1] != null && E[0] in variables.table).map(E,
!(type(E[1]) in variables.kinds[variables.table[E[0]]]) ||
variables.table[E[0]] == '` + anInt32 + `' && (E[1] > 2147483647 || E[1] < -2147483648) ||
variables.table[E[0]] == '` + aQuantity + `' && type(E[1]) == string && !isQuantity(E[1]) ?
E[0] + ' must be ' + variables.kinds[variables.table[E[0]]][0] + '. ' : NEXT).join()`

const celParts = `(type(E[1]) == list ? E[1].map(v, [dyn(E[0] + '[]'), v]) :
type(E[1]) == map ? E[1].map(k, [dyn(E[0] + '.*' in variables.table ? E[0] + '.*' : E[0] + '.' + k), E[1][k]]) : [])`

// typeTable says, by path, what a value must be. [] stands for the items of a list, and * for the keys of a map.
type typeTable map[string]string

// add returns how deep the schema nests.
func (t typeTable) add(path string, s props) (depth int) {
	switch {
	case s.XIntOrString:
		t[path] = intOrText
	case s.Pattern == quantityPattern:
		t[path] = aQuantity
	case s.Format == "int32":
		t[path] = anInt32
	case s.Items != nil:
		t[path], depth = aList, t.add(path+"[]", *s.Items.Schema)
	case valuesOf(s) != nil:
		t[path], depth = anObject, t.add(path+".*", *valuesOf(s))
	default:
		if what := map[string]string{"string": aString, "boolean": aBool, "integer": anInt, "object": anObject}[s.Type]; what != "" {
			t[path] = what
		}
		for name, field := range s.Properties {
			depth = max(depth, t.add(path+"."+name, field))
		}
	}
	return depth + 1
}

// addField returns the path by which it has the field, and how deep that nests. Kinds share what they have in common,
// above all the parts of a PodSpec. A field that differs from another of its name is told apart by its kind.
func (t typeTable) addField(kind string, field guardedField) (path string, depth int) {
	path = field.path[len(field.path)-1]
	own, known := typeTable{}, maps.Clone(t)
	own.add(path, field.schema)
	maps.DeleteFunc(known, func(key, _ string) bool {
		return key != path && !strings.HasPrefix(key, path+".") && !strings.HasPrefix(key, path+"[")
	})
	if len(known) > 0 && !maps.Equal(own, known) {
		path = kind + " " + strings.Join(field.path, ".")
	}
	return path, t.add(path, field.schema)
}

// typeVariables ends with the variable faults, a text that names each wrongly typed part of the object's fields, or is empty.
func typeVariables(kinds []guardedKind) []admissionv1.Variable {
	table, depth, fields := typeTable{}, 0, ""
	for i, k := range kinds {
		var pairs []string
		for _, field := range k.fields {
			path, nests := table.addField(k.kind, field)
			depth = max(depth, nests)
			pairs = append(pairs, fmt.Sprintf("[dyn('%s'), object.?%s.orValue(null)]", path, strings.Join(field.path, ".?")))
		}
		list := "[" + strings.Join(pairs, ", ") + "]"
		if i < len(kinds)-1 {
			list = fmt.Sprintf("request.resource.group == '%s' && request.resource.resource == '%s' ? %s :\n", k.Group, k.Resource, list)
		}
		fields += list
	}
	faults := "(" + fields + ")NEXT"
	for level := range depth {
		next := celParts + "NEXT"
		if level == depth-1 {
			next = "''"
		}
		step := strings.NewReplacer("E[", fmt.Sprint("e", level, "["), "(E,", fmt.Sprint("(e", level, ",")).Replace(strings.Replace(celLevel, "NEXT", next, 1))
		faults = strings.Replace(faults, "NEXT", step, 1)
	}
	literal, _ := json.Marshal(table) // A map of strings is the same in JSON and CEL.
	return []admissionv1.Variable{{Name: "kinds", Expression: celKinds}, {Name: "table", Expression: string(literal)}, {Name: "faults", Expression: faults}}
}
