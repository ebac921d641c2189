// Package watch keeps small, current caches of API objects. An object is held as its few facts of metadata
// and, only where the caller wants it, its JSON, which takes a tenth of the memory of a decoded object. It
// is not decoded on arrival either, since most events only echo the agent's own writes.
//
// Unlike an informer's, a Store takes the results of the caller's own writes, so that no decision is made
// on a state older than those, and it lists again after an outage, when the server may have been restored.
package watch

import (
	"bytes"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kcp-syncer/syncer/internal/api"
)

// Object is one cached object. It is never changed once it is in a Store.
type Object struct {
	Namespace, Name string
	UID             types.UID
	ResourceVersion string
	Finalizers      []string
	Deleting        bool
	// Seen is when this state arrived.
	Seen time.Time

	// Target is the value of the target label, or nil without one.
	Target *string
	// Mirror is nil unless the object is one.
	Mirror *api.Mirror
	// Claims are the claims that an object with a target label names.
	Claims []string

	// Origin and UpstreamUID are the marks of a copy, and of the children that inherit them.
	Origin      string
	UpstreamUID types.UID
	// Managers is nil unless the agent has applied the object.
	Managers *Managers

	body []byte
}

// Managers is what is kept of an object's managedFields.
type Managers struct {
	// Applied is the set of fields that the agent owns, in FieldsV1 form. Objects of one shape share it.
	Applied unique.Handle[string]
	// Rival is the other manager that wrote last, status aside.
	Rival string
	// Scaled says that another manager has set the replicas through the scale subresource.
	Scaled bool
}

// Whole reports whether the object's content is cached, and not only its metadata.
func (o *Object) Whole() bool { return o.body != nil }

// Mentions reports whether the text may occur in the object. It is a cheap test before Decode.
func (o *Object) Mentions(text string) bool {
	return !o.Whole() || bytes.Contains(o.body, []byte(text))
}

// Decode returns the caller's own copy of a Whole object, without its managedFields.
func (o *Object) Decode() *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	_ = utiljson.Unmarshal(o.body, &u.Object) // Only valid JSON is parsed.
	unstructured.RemoveNestedField(u.Object, "metadata", "managedFields")
	return u
}

// Into decodes a Whole object into a struct, which may have only the fields of interest.
func (o *Object) Into(v any) error { return utiljson.Unmarshal(o.body, v) }

// Metadata returns the object without its content.
func (o *Object) Metadata() *Object {
	bare := *o
	bare.body = nil
	return &bare
}

// Only returns the object with some fields, given as dotted paths, for its content. Each goes by its last name.
func (o *Object) Only(paths ...string) *Object {
	part := o.Metadata()
	part.body = []byte(gjson.GetBytes(o.body, "{"+strings.Join(paths, ",")+"}").Raw)
	return part
}

// parse reads an object from valid JSON. typeMeta holds the members that the items of a list may lack.
func parse(text, typeMeta string) *Object {
	o, metadata := &Object{Seen: time.Now()}, gjson.Get(text, "metadata")
	var labels, annotations, managedFields gjson.Result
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
			labels = value
		case "annotations":
			annotations = value
		case "managedFields":
			managedFields = value
		}
	}
	o.readMarks(labels, annotations)
	if o.Origin != "" || o.Mirror != nil {
		o.Managers = managers(managedFields)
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

func (o *Object) readMarks(labels, annotations gjson.Result) {
	for key, value := range labels.ForEach {
		switch key.Str {
		case api.LabelTarget:
			o.Target = new(own(value))
		case api.LabelOrigin:
			o.Origin = own(value)
		}
	}
	for key, value := range annotations.ForEach {
		switch {
		case key.Str == api.AnnotationUpstreamUID && o.Origin != "":
			o.UpstreamUID = types.UID(own(value))
		case key.Str == api.AnnotationMirror && o.Origin == "":
			o.Mirror = api.MirrorOf(o.Name, map[string]string{key.Str: own(value)})
		}
	}
}

func managers(managedFields gjson.Result) *Managers {
	var m Managers
	latest := ""
	for _, entry := range managedFields.ForEach {
		switch name := entry.Get("manager"); {
		case name.Str == api.FieldManager && entry.Get("operation").Str == string(metav1.ManagedFieldsOperationApply):
			m.Applied = unique.Make(entry.Get("fieldsV1").Raw)
		case name.Str != api.FieldManager:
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

// newer reports whether resource version a follows b. Both are decimal numbers of any length.
func newer(a, b string) bool {
	return len(a) > len(b) || len(a) == len(b) && a > b
}
