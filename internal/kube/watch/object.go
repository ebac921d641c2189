// Package watch keeps small, current caches of API objects. An object is held as its few facts of metadata
// and, only where the caller wants it, its JSON, which takes a tenth of the memory of a decoded object. It
// is not decoded on arrival either, since most events only echo the caller's own writes.
//
// Unlike an informer's, a Store takes the results of the caller's own writes, so that no decision is made
// on a state older than those, and it lists again after an outage in which the server may have been restored.
package watch

import (
	"bytes"
	"strings"
	"time"
	"unique"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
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

	// Managers is nil unless the field manager of Marks has applied the object.
	Managers *Managers
	// Notes are what the Store's owner has taken from the content, and outlast it.
	Notes []string

	// othersStatus has the result of OthersStatus, with spaces between the names.
	othersStatus unique.Handle[string]

	marks []mark
	body  []byte
}

// Managers is what is kept of an object's managedFields.
type Managers struct {
	// Applied is the set of fields that the field manager owns, in FieldsV1 form. Objects of one shape share it.
	Applied unique.Handle[string]
	// Rival is the other manager that wrote last, status aside.
	Rival string
	// Scaled says that another manager has set the replicas through the scale subresource.
	Scaled bool
}

// Mark returns a label or an annotation that is one of the Marks. An object that is nil has none.
func (o *Object) Mark(key string) (value string, set bool) {
	if o != nil {
		for _, m := range o.marks {
			if *m.key == key {
				return m.value, true
			}
		}
	}
	return "", false
}

// OthersStatus names the fields of the status that others have written, and that the field manager of Marks has not written in since.
// Of the conditions, it is enough that others have written one.
func (o *Object) OthersStatus() []string {
	if o.othersStatus == (unique.Handle[string]{}) {
		return nil
	}
	return strings.Fields(o.othersStatus.Value())
}

// Text returns a string in a Whole object, by its dotted path.
func (o *Object) Text(path string) string { return gjson.GetBytes(o.body, path).String() }

// Controller returns the owner that controls a Whole object, or nil.
func (o *Object) Controller() *metav1.OwnerReference {
	var ref *metav1.OwnerReference
	_ = utiljson.Unmarshal([]byte(gjson.GetBytes(o.body, "metadata.ownerReferences.#(controller==true)").Raw), &ref) // No text, no owner.
	return ref
}

// Owners returns all owners of a Whole object.
func (o *Object) Owners() (refs []metav1.OwnerReference) {
	_ = utiljson.Unmarshal([]byte(gjson.GetBytes(o.body, "metadata.ownerReferences").Raw), &refs) // No text, no owner.
	return refs
}

// Whole reports whether the object's content is cached, and not only its metadata.
func (o *Object) Whole() bool { return o.body != nil }

// Large reports whether an object is Whole, and many times the usual size. It takes nil.
func (o *Object) Large() bool { return o != nil && len(o.body) > 32<<10 }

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

// markedLabels lets a selector read an object's marks.
type markedLabels struct{ *Object }

func (m markedLabels) Lookup(key string) (string, bool) { return m.Mark(key) }

func (m markedLabels) Has(key string) bool {
	_, set := m.Mark(key)
	return set
}

func (m markedLabels) Get(key string) string {
	value, _ := m.Mark(key)
	return value
}
