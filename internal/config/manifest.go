package config

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Object returns a copy of the manifest that has JSON's types only.
func (m Manifest) Object() (*unstructured.Unstructured, error) {
	data, err := json.Marshal(m)
	if err != nil {
		return nil, fmt.Errorf("an object is not JSON: %w: put its keys in quotes", err)
	}
	u := &unstructured.Unstructured{}
	if u.UnmarshalJSON(data) != nil || u.GetAPIVersion() == "" || u.GetName() == "" {
		return nil, errors.New("an object lacks apiVersion, kind or metadata.name: write it as in a manifest")
	}
	if u.GetNamespace() != "" {
		return nil, fmt.Errorf("the object %s has a namespace, but goes into each: take that out", u.GetName())
	}
	return u, nil
}

func (m Manifest) validate() error {
	_, err := m.Object()
	return err
}
