package guard

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// The expressions walk a value and look each part up in a table of its schema. One that spelt the schema out would take a
// server minutes to compile. kcp compiles them for each workspace, also after a restart, in a time that grows with the square
// of the operators in one expression. Selecting a field costs nothing there and an index costs most, so the expressions use
// maps and not pairs.

// celKinds has, by the letter that stands for it in the table, what a value must be.
const celKinds = `{
'` + aString + `': {'words': dyn('a string: put it in quotes'), 'types': dyn([dyn(string)])},
'` + aBool + `': {'words': dyn('true or false'), 'types': dyn([dyn(bool)])},
'` + anInt + `': {'words': dyn('an integer'), 'types': dyn([dyn(int)])},
'` + anInt32 + `': {'words': dyn('a 32-bit integer'), 'types': dyn([dyn(int)]), 'small': dyn(true)},
'` + intOrText + `': {'words': dyn('an integer or a string'), 'types': dyn([dyn(int), dyn(string)])},
'` + aQuantity + `': {'words': dyn('a quantity, such as 500m or 1Gi'), 'types': dyn([dyn(int), dyn(double), dyn(string)]), 'quantity': dyn(true)},
'` + aList + `': {'words': dyn('a list'), 'types': dyn([dyn(list)])},
'` + anObject + `': {'words': dyn('an object'), 'types': dyn([dyn(map)])}}`

// An expression may have 100,000 characters, so the table has letters, and paths that start at their list.
const aString, aBool, anInt, anInt32, intOrText, aQuantity, aList, anObject = "s", "b", "i", "j", "t", "q", "l", "o"

// celLevel goes over a list of parts, each with a path and a value, and then by NEXT over the parts of each value. It gives a
// sentence for each value that is not what the table says.
const celLevel = `.map(PART, PART.value != null && PART.path in variables.table,
{'path': PART.path, 'value': PART.value, 'must': dyn(variables.kinds[variables.table[PART.path]])}).map(PART,
!(type(PART.value) in PART.must.types) ||
has(PART.must.small) && (PART.value > 2147483647 || PART.value < -2147483648) ||
has(PART.must.quantity) && type(PART.value) == string && !isQuantity(PART.value) ?
PART.path + ' must be ' + PART.must.words + '. ' : NEXT).join()`

const celParts = `(type(PART.value) == list ? PART.value.map(v, {'path': dyn(PART.path + '[]'), 'value': v}) :
type(PART.value) == map ? PART.value.map(k,
{'path': dyn(PART.path + '.*' in variables.table ? PART.path + '.*' : PART.path + '.' + k), 'value': PART.value[k]}) : [])`

// typeTable says, by path, what a value must be. [] stands for the items of a list, and * for the keys of a map.
type typeTable map[string]string

// add enters a schema and all that it holds into the table, and returns how deep the schema nests.
func (t typeTable) add(path string, s props) (depth int) {
	switch {
	case s.XIntOrString:
		t[path] = intOrText
	case s.Type == "" && s.Pattern != "": // Only a Quantity has a pattern and no type.
		t[path] = aQuantity
	case s.Format == "int32":
		t[path] = anInt32
	case s.Items != nil:
		t[path], depth = aList, t.add(path+"[]", *s.Items.Schema)
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		t[path], depth = anObject, t.add(path+".*", *s.AdditionalProperties.Schema)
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

// addField enters a field into the table, and returns the field's path there and how deep it nests. Kinds share the fields
// that they have in common, above all those of a PodSpec. A field that differs from another of its name is told apart by its kind.
func (t typeTable) addField(kind string, field guardedField) (path string, depth int) {
	path = field.path[len(field.path)-1]
	own, known := typeTable{}, typeTable{}
	own.add(path, field.schema)
	for key, want := range t {
		if rest, under := strings.CutPrefix(key, path); under && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			known[key] = want
		}
	}
	if len(known) > 0 && !maps.Equal(own, known) {
		path = kind + " " + strings.Join(field.path, ".")
	}
	return path, t.add(path, field.schema)
}

// typeVariables returns the policy's variables. The last one, faults, is a text that names each value of the wrong type.
func typeVariables(kinds []guardedKind) []admissionv1.Variable {
	table, depth, fields := typeTable{}, 0, ""
	for i, k := range kinds {
		var parts []string
		for _, field := range k.fields {
			path, nests := table.addField(k.kind, field)
			depth = max(depth, nests)
			parts = append(parts, fmt.Sprintf("{'path': dyn('%s'), 'value': object.?%s.orValue(null)}", path, strings.Join(field.path, ".?")))
		}
		list := "[" + strings.Join(parts, ", ") + "]"
		if i < len(kinds)-1 {
			list = fmt.Sprintf("request.resource.group == '%s' && request.resource.resource == '%s' ? %s :\n", k.Group, k.Resource, list)
		}
		fields += list
	}
	faults := "dyn(variables.fields)NEXT"
	for level := range depth {
		next := celParts + "NEXT"
		if level == depth-1 {
			next = "''"
		}
		step := strings.ReplaceAll(strings.Replace(celLevel, "NEXT", next, 1), "PART", fmt.Sprint("p", level))
		faults = strings.Replace(faults, "NEXT", step, 1)
	}
	literal, _ := json.Marshal(table) // A map of strings is the same in JSON and CEL.
	return []admissionv1.Variable{
		{Name: "kinds", Expression: celKinds}, {Name: "table", Expression: string(literal)},
		{Name: "fields", Expression: fields}, {Name: "faults", Expression: faults},
	}
}
