// Package watch keeps small, current caches of API objects. An object is held as its few facts of metadata
// and, only where the caller wants it, its JSON, which takes a tenth of the memory of a decoded object.
//
// Unlike an informer's, a Store takes the results of the caller's own writes, so that no decision is made
// on a state older than those, and it lists again after an outage, when the server may have been restored.
package watch

import (
	"bytes"
	"encoding/json"
	"maps"
	"time"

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
	// Applied is the set of fields that the agent owns, in FieldsV1 form.
	Applied []byte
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
	_ = utiljson.Unmarshal(o.body, &u.Object) // Fill encoded it, so it decodes.
	return u
}

// Into decodes a Whole object into a struct, which may have only the fields of interest.
func (o *Object) Into(v any) error { return utiljson.Unmarshal(o.body, v) }

// Describe returns an object's metadata alone.
func Describe(m metav1.Object) *Object {
	labels := m.GetLabels()
	o := &Object{
		Namespace: m.GetNamespace(), Name: m.GetName(), UID: m.GetUID(), ResourceVersion: m.GetResourceVersion(),
		Finalizers: m.GetFinalizers(), Deleting: m.GetDeletionTimestamp() != nil, Origin: labels[api.LabelOrigin], Seen: time.Now(),
	}
	if target, ok := labels[api.LabelTarget]; ok {
		o.Target = &target
	}
	if o.Origin == "" {
		o.Mirror = api.MirrorOf(o.Name, m.GetAnnotations())
	}
	if o.Origin != "" {
		o.UpstreamUID = types.UID(m.GetAnnotations()[api.AnnotationUpstreamUID])
	}
	return o
}

// Complete returns an object with its content.
func Complete(u *unstructured.Unstructured) *Object { return Describe(u).Fill(u) }

// Fill adds the content to a described object, and returns it.
func (o *Object) Fill(u *unstructured.Unstructured) *Object {
	content := maps.Clone(u.Object)
	metadata, _ := content["metadata"].(map[string]any)
	if o.Origin != "" || o.Mirror != nil {
		o.Managers = managers(metadata["managedFields"])
	}
	metadata = maps.Clone(metadata)
	delete(metadata, "managedFields")
	content["metadata"] = metadata
	o.body, _ = json.Marshal(content) // It was decoded from JSON, so it encodes.
	return o
}

func managers(managedFields any) *Managers {
	var m Managers
	var latest time.Time
	entries, _ := managedFields.([]any)
	for _, e := range entries {
		entry, _ := e.(map[string]any)
		name, _ := entry["manager"].(string)
		switch {
		case name == api.FieldManager && entry["operation"] == string(metav1.ManagedFieldsOperationApply):
			m.Applied, _ = json.Marshal(entry["fieldsV1"])
		case name != api.FieldManager && entry["subresource"] != "status":
			m.Scaled = m.Scaled || entry["subresource"] == "scale"
			text, _ := entry["time"].(string)
			if at, _ := time.Parse(time.RFC3339, text); !at.Before(latest) {
				m.Rival, latest = name, at
			}
		}
	}
	if m.Applied == nil {
		return nil
	}
	return &m
}

// newer reports whether resource version a follows b. Both are decimal numbers of any length.
func newer(a, b string) bool {
	return len(a) > len(b) || len(a) == len(b) && a > b
}
