package render

import (
	"encoding/json"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Format is a way to print objects.
type Format string

// The formats.
const (
	YAML Format = "yaml"
	JSON Format = "json"
)

// Print writes the copies: in YAML as documents, in JSON as one List.
func (f Format) Print(w io.Writer, results []*Result) error {
	copies := []any{}
	for _, r := range results {
		if r.Copy != nil {
			copies = append(copies, r.Copy.Object)
		}
	}
	if f == JSON {
		return f.encode(w, map[string]any{"apiVersion": "v1", "kind": "List", "items": copies})
	}
	return f.encode(w, copies...)
}

// Diff writes a unified diff from each original to its copy.
func (f Format) Diff(w io.Writer, results []*Result) error {
	for _, r := range results {
		if r.Copy == nil {
			continue
		}
		var before, after strings.Builder
		if err := f.encode(&before, r.Original.Object); err != nil {
			return err
		}
		if err := f.encode(&after, r.Copy.Object); err != nil {
			return err
		}
		diff := udiff.Unified(r.label("upstream", r.Original), r.label("cluster", r.Copy), before.String(), after.String())
		if _, err := io.WriteString(w, diff); err != nil {
			return err
		}
	}
	return nil
}

func (r *Result) label(side string, obj *unstructured.Unstructured) string {
	return path.Join(side, obj.GetNamespace(), r.resource.name, obj.GetName())
}

func (f Format) encode(w io.Writer, values ...any) error {
	var encoder interface{ Encode(any) error } = yaml.NewEncoder(w)
	if f == JSON {
		indented := json.NewEncoder(w)
		indented.SetIndent("", "  ")
		indented.SetEscapeHTML(false)
		encoder = indented
	}
	for _, value := range values {
		if err := encoder.Encode(value); err != nil {
			return fmt.Errorf("printing %s: %w", f, err)
		}
	}
	return nil
}
