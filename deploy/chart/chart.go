// Package chart gives Go the files of the agent's Helm chart, so that `syncer register` and Helm print the same objects.
//
// The objects are in manifests/ and the agent's rights in rights.yaml. Both are plain YAML with variables. They are not
// Helm templates, because a program that links text/template must keep every method of every type, and the agent would
// start with 10 MB more memory. The chart's templates fill in the same variables, and then apply the user's values.
package chart

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

//go:embed manifests rights.yaml values.yaml
var files embed.FS

// Variables has the value of each ${name} in a file. A string is escaped to stand within double quotes. Any other value
// is written as JSON, and stands alone.
type Variables map[string]any

// Read returns a file of the chart with its variables filled in. The template "syncer.read" does the same for Helm.
func Read(file string, variables Variables) ([]byte, error) {
	text, err := files.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var errs []error
	filled := os.Expand(string(text), func(name string) string {
		value, err := variables.encode(name)
		if err != nil {
			errs = append(errs, fmt.Errorf("the chart's file %s: %w", file, err))
		}
		return value
	})
	return []byte(filled), errors.Join(errs...)
}

func (v Variables) encode(name string) (string, error) {
	value, known := v[name]
	if !known {
		return "", fmt.Errorf("the variable %s has no value", name)
	}
	encoded, err := json.Marshal(value)
	if _, isString := value.(string); isString {
		encoded = encoded[1 : len(encoded)-1]
	}
	return string(encoded), err
}
