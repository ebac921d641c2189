package podspec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// An object is a JSON object within a PodSpec that knows where it is.
//
// Its getters read a missing, null or wrongly typed field as empty, and record the first wrong type at the
// root. So the code that edits a PodSpec needs no check at each step, and its caller still cannot miss one.
type object struct {
	fields map[string]any

	parent *object
	key    string
	index  int // in the list under key, or notInList

	err error // at the root only
}

const notInList = -1

func root(spec map[string]any) *object { return &object{fields: spec} }

func (o *object) exists() bool { return o.fields != nil }

func (o *object) has(key string) bool { return o.fields[key] != nil }

func (o *object) text(key string) string { return get[string](o, key) }

func (o *object) flag(key string) bool { return get[bool](o, key) }

func (o *object) integer(key string) int64 {
	if f, ok := o.fields[key].(float64); ok {
		return int64(f)
	}
	return get[int64](o, key)
}

// child returns the object that the keys lead to, which need not exist.
func (o *object) child(keys ...string) *object {
	for _, key := range keys {
		o = &object{fields: get[map[string]any](o, key), parent: o, key: key, index: notInList}
	}
	return o
}

// list returns the objects in the list under key.
func (o *object) list(key string) []*object {
	var objects []*object
	for i, item := range get[[]any](o, key) {
		fields, _ := item.(map[string]any)
		if fields == nil {
			o.fail(key+index(i).String(), "is %s, and must be an object", describe(item))
			continue
		}
		objects = append(objects, &object{fields: fields, parent: o, key: key, index: i})
	}
	return objects
}

func (o *object) add(key string, item map[string]any) {
	// Clipped, since the caller may have built two lists on one array.
	o.fields[key] = append(slices.Clip(get[[]any](o, key)), item)
}

func get[T any](o *object, key string) T {
	value, ok := o.fields[key].(T)
	if !ok && o.has(key) {
		o.fail(key, "is %s, and must be %s", describe(o.fields[key]), describe(value))
	}
	return value
}

// fail records what is wrong with a field, unless something was wrong before.
func (o *object) fail(key, format string, args ...any) {
	location := key
	for ; o.parent != nil; o = o.parent {
		if o.index == notInList {
			location = o.key + "." + location
		} else {
			location = o.key + index(o.index).String() + "." + location
		}
	}
	if o.err == nil {
		o.err = fmt.Errorf("%s %s", location, fmt.Sprintf(format, args...))
	}
}

// requireSpelling refuses the keys in any other case. The API server would not know them, but a controller
// that decodes its template with encoding/json would, and so they would bypass the rewrite.
func (o *object) requireSpelling(keys ...string) {
	for _, written := range slices.Sorted(maps.Keys(o.fields)) {
		for _, key := range keys {
			if written != key && strings.EqualFold(written, key) {
				o.fail(written, "is misspelt: write %s", key)
			}
		}
	}
}

func describe(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case int64, float64:
		return "a number"
	case []any:
		return "a list"
	case map[string]any:
		return "an object"
	}
	return fmt.Sprintf("a Go %T", value)
}
