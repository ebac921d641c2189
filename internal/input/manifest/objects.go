package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// objects takes Lists and arrays apart. Items are numbered through, however they nest.
func objects(place string, value any) []Document {
	items, isList := itemsOf(value)
	if !isList {
		return []Document{document(place, value)}
	}
	var documents []Document
	for i, item := range flatten(nil, items) {
		documents = append(documents, document(fmt.Sprintf("%s, item %d", place, i+1), item))
	}
	return documents
}

func document(place string, value any) Document {
	obj, _ := value.(map[string]any)
	if err := check(obj); err != nil {
		return Document{Place: place, Err: err}
	}
	return Document{Place: place, Object: &unstructured.Unstructured{Object: obj}}
}

func flatten(flat, items []any) []any {
	for _, item := range items {
		if inner, isList := itemsOf(item); isList {
			flat = flatten(flat, inner)
		} else {
			flat = append(flat, item)
		}
	}
	return flat
}

func itemsOf(whole any) ([]any, bool) {
	if items, isArray := whole.([]any); isArray {
		return items, true
	}
	list, _ := whole.(map[string]any)
	kind, _ := list["kind"].(string)
	kind, named := strings.CutSuffix(kind, "List")
	value, present := list["items"]
	items, isList := value.([]any)
	if !named || !present || !isList && value != nil {
		return nil, false
	}
	// A server leaves the type out of the items of, say, a PodList.
	for _, item := range items {
		if obj, ok := item.(map[string]any); ok && obj["kind"] == nil && obj["apiVersion"] == nil {
			obj["kind"], obj["apiVersion"] = kind, list["apiVersion"]
		}
	}
	return items, true
}

// check refuses the mistakes that the accessors of Unstructured would read as an empty value.
func check(obj map[string]any) error {
	if obj == nil {
		return errors.New("it is not a Kubernetes object, with apiVersion, kind and metadata")
	}
	u := unstructured.Unstructured{Object: obj}
	if gv, err := schema.ParseGroupVersion(u.GetAPIVersion()); err != nil || gv.Version == "" {
		return errors.New("it has no apiVersion such as v1 or apps/v1")
	}
	if len(validation.IsDNS1035Label(strings.ToLower(u.GetKind()))) > 0 {
		return errors.New("it has no kind such as Pod or Deployment")
	}
	metadata, _ := obj["metadata"].(map[string]any)
	err := cmp.Or(
		checkText("metadata.name", metadata["name"]),
		checkText("metadata.namespace", metadata["namespace"]),
		checkPairs("metadata.labels", metadata["labels"]),
		checkPairs("metadata.annotations", metadata["annotations"]),
	)
	if err == nil && u.GetName() == "" && u.GetGenerateName() == "" {
		return errors.New("it has no metadata.name")
	}
	return err
}

func checkText(path string, value any) error {
	if _, isText := value.(string); !isText && value != nil {
		return fmt.Errorf("%s is not a string: put it in quotes", path)
	}
	return nil
}

func checkPairs(path string, value any) error {
	pairs, isMap := value.(map[string]any)
	if !isMap && value != nil {
		return fmt.Errorf("%s is not a map: write it as key: value", path)
	}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if err := checkText(fmt.Sprintf("%s[%q]", path, key), pairs[key]); err != nil {
			return err
		}
	}
	return nil
}
