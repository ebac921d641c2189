package watch

import (
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Marks says which metadata is kept of every object, whatever becomes of its content.
type Marks struct {
	// Labels and Annotations are keys for Object.Mark.
	Labels, Annotations []string
	// FieldManager is the one of Object.Managers.
	FieldManager string
}

type mark struct {
	key   *string
	value string
}

// parse reads an object from valid JSON. typeMeta holds the members that the items of a list may lack.
func (m Marks) parse(text, typeMeta string) *Object {
	o, metadata := &Object{Seen: time.Now()}, gjson.Get(text, "metadata")
	var managedFields gjson.Result
	for key, value := range metadata.ForEach {
		switch key.Str {
		case "namespace":
			o.Namespace = own(value)
		case "name":
			o.Name = own(value)
		case "uid":
			o.UID = types.UID(own(value))
		case "resourceVersion":
			o.ResourceVersion = own(value)
		case "deletionTimestamp":
			o.Deleting = value.Type == gjson.String
		case "finalizers":
			for _, finalizer := range value.Array() {
				o.Finalizers = append(o.Finalizers, own(finalizer))
			}
		case "labels":
			o.keepMarks(m.Labels, value)
		case "annotations":
			o.keepMarks(m.Annotations, value)
		case "managedFields":
			managedFields = value
		}
	}
	if m.FieldManager != "" && strings.Contains(managedFields.Raw, m.FieldManager) && strings.Contains(managedFields.Raw, `"Apply"`) {
		o.Managers = managers(m.FieldManager, managedFields)
	}
	if m.FieldManager != "" && strings.Contains(managedFields.Raw, `"f:status"`) {
		o.othersStatus = unique.Make(strings.Join(othersStatus(m.FieldManager, managedFields), " "))
	}

	head, gap, tail := text, "", ""
	if managedFields.Exists() {
		head, gap, tail = text[:managedFields.Index], "null", text[managedFields.Index+len(managedFields.Raw):]
	}
	o.body = slices.Grow(o.body, 1+len(typeMeta)+len(head)+len(gap)+len(tail))
	for _, part := range []string{"{", typeMeta, head[strings.IndexByte(head, '{')+1:], gap, tail} {
		o.body = append(o.body, part...)
	}
	return o
}

// own copies a string out of the text that it is part of, which it would otherwise keep in memory.
func own(value gjson.Result) string { return strings.Clone(value.Str) }

func (o *Object) keepMarks(keys []string, pairs gjson.Result) {
	for key, value := range pairs.ForEach {
		if i := slices.Index(keys, key.Str); i >= 0 {
			o.marks = append(o.marks, mark{&keys[i], own(value)})
		}
	}
}

func managers(ours string, managedFields gjson.Result) *Managers {
	var m Managers
	latest := ""
	for _, entry := range managedFields.ForEach {
		switch name := entry.Get("manager"); {
		case name.Str == ours && entry.Get("operation").Str == string(metav1.ManagedFieldsOperationApply):
			m.Applied = unique.Make(entry.Get("fieldsV1").Raw)
		case name.Str != ours:
			subresource := entry.Get("subresource").Str
			m.Scaled = m.Scaled || subresource == "scale"
			// Times are in UTC, so they sort as text.
			if at := entry.Get("time").Str; subresource != "status" && at >= latest {
				m.Rival, latest = own(name), at
			}
		}
	}
	if m.Applied == (unique.Handle[string]{}) {
		return nil
	}
	return &m
}

func othersStatus(ours string, managedFields gjson.Result) []string {
	var others, own []string
	for _, entry := range managedFields.ForEach {
		isOurs := entry.Get("manager").Str == ours
		for key, below := range entry.Get("fieldsV1.f:status").ForEach {
			switch name, isField := strings.CutPrefix(key.Str, "f:"); {
			case !isField:
			case !isOurs:
				others = append(others, name)
			case strings.Contains(below.Raw, ":"): // Whoever has made an empty map owns that, but nothing in it.
				own = append(own, name)
			}
		}
	}
	// The items of a keyed list can have different owners.
	others = slices.DeleteFunc(others, func(name string) bool { return slices.Contains(own, name) && name != "conditions" })
	slices.Sort(others)
	return slices.Compact(others)
}

// newer reports whether resource version a follows b. Both are decimal numbers of any length.
func newer(a, b string) bool {
	return len(a) > len(b) || len(a) == len(b) && a > b
}
