package defaults

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/kcp-syncer/syncer/internal/rules/decode"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	strictjson "sigs.k8s.io/json"
)

// maxUnknown is the most unknown fields that the decoder reports.
const maxUnknown = 100

// typed is an object in its Go type. The way there and back spells quantities as a cluster does, and drops the same empty values.
type typed struct {
	value   runtime.Object
	written map[string]any
	// unknown has the paths of the fields that the Go type lacks. A newer cluster may know them, and an older one refuses them.
	unknown map[string]bool
}

func (k kind) decode(object *unstructured.Unstructured) (*typed, error) {
	text, err := json.Marshal(object.Object)
	if err != nil {
		return nil, err
	}
	return decode.With(text, func(text []byte) (*typed, error) { return k.decodeText(text, object) })
}

func (k kind) decodeText(text []byte, object *unstructured.Unstructured) (*typed, error) {
	t := &typed{value: k.empty(), written: object.Object, unknown: map[string]bool{}}
	faults, err := strictjson.UnmarshalStrict(text, t.value, strictjson.DisallowUnknownFields)
	if err != nil {
		return nil, err
	} else if len(faults) >= maxUnknown {
		return nil, errors.New("it has too many unknown fields")
	}
	for _, fault := range faults {
		if named, ok := errors.AsType[strictjson.FieldError](fault); ok {
			t.unknown[named.FieldPath()] = true
		}
	}
	return t, nil
}

func (t *typed) valueOrNil() runtime.Object {
	if t == nil {
		return nil
	}
	return t.value
}

// content returns the value with the unknown fields that it was written with.
func (t *typed) content() map[string]any {
	content, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(t.value) // It was decoded from JSON.
	dropNulls(content)
	if len(t.unknown) > 0 {
		t.restoreUnknown("", t.written, content)
	}
	return content
}

// restoreUnknown can go by position, because no default adds to a list that has items, or takes from one.
func (t *typed) restoreUnknown(path string, written, into any) {
	switch into := into.(type) {
	case map[string]any:
		fields, _ := written.(map[string]any)
		for key, value := range fields {
			if inner := strings.TrimPrefix(path+"."+key, "."); t.unknown[inner] {
				into[key] = value
			} else {
				t.restoreUnknown(inner, value, into[key])
			}
		}
	case []any:
		items, _ := written.([]any)
		for i := range min(len(items), len(into)) {
			t.restoreUnknown(fmt.Sprintf("%s[%d]", path, i), items[i], into[i])
		}
	}
}

// dropNulls takes out the nulls of Go's empty lists and times, which a CRD's schema would refuse.
func dropNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			if inner == nil {
				delete(value, key)
			}
			dropNulls(inner)
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}

// fill sets a field that has its zero value.
func fill[T comparable](field *T, value T) {
	if *field == *new(T) {
		*field = value
	}
}

// fillPointer sets an optional field that is absent, and returns the field.
func fillPointer[T any](field **T, value T) *T {
	if *field == nil {
		*field = &value
	}
	return *field
}
