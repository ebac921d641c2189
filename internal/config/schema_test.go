package config

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var update = flag.Bool("update", false, "write the JSON Schema again")

func TestSchemaIsCurrent(t *testing.T) {
	root := generator{t, fieldComments(t)}.schemaOf(reflect.ValueOf(file{Options: Default()}))
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", fileKind
	expectGenerated(t, "../../deploy/config.schema.json", root)
}

// Only the property config of the chart's schema is generated.
func TestChartSchemaIsCurrent(t *testing.T) {
	const path = "../../deploy/chart/values.schema.json"
	var chart map[string]any
	if err := json.Unmarshal([]byte(contents(t, path)), &chart); err != nil {
		t.Fatal(err)
	}
	config := generator{t, fieldComments(t)}.schemaOf(reflect.ValueOf(file{}))
	config.Required = nil
	chart["properties"].(map[string]any)["config"] = lenient(config)
	expectGenerated(t, path, chart)
}

// lenient lets each key have no value, as the agent does.
func lenient(s schema) schema {
	s.Description = ""
	if s.Items != nil {
		s.Items = new(lenient(*s.Items))
	}
	for key, property := range s.Properties {
		property = lenient(property)
		if property.Type = []any{property.Type, "null"}; property.Enum != nil {
			property.Pattern, property.Enum = "^("+strings.Join(property.Enum, "|")+")$", nil
		}
		s.Properties[key] = property
	}
	return s
}

func expectGenerated(t *testing.T, path string, content any) {
	want, err := json.MarshalIndent(content, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	want = append(want, '\n')
	if *update {
		if err := os.WriteFile(path, want, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(string(want), contents(t, path)); diff != "" {
		t.Errorf("run make generate (-want +got):\n%s", diff)
	}
}

type schema struct {
	Dialect     string            `json:"$schema,omitempty"`
	Title       string            `json:"title,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        any               `json:"type"`
	Enum        []string          `json:"enum,omitempty"`
	Pattern     string            `json:"pattern,omitempty"`
	Default     any               `json:"default,omitempty"`
	Items       *schema           `json:"items,omitempty"`
	Required    []string          `json:"required,omitempty"`
	Properties  map[string]schema `json:"properties,omitempty"`
	Additional  any               `json:"additionalProperties,omitempty"` // false or a schema
}

var enums = map[string][]string{
	"apiVersion": {fileAPIVersion}, "kind": {fileKind},
	"namespaceMapping": mappings, "podSecurityLevel": podSecurityLevels, "identity": identities, "logFormat": logFormats,
}

type generator struct {
	t        *testing.T
	comments map[string]string
}

// schemaOf describes the type of v, with v's fields as the defaults.
func (g generator) schemaOf(v reflect.Value) schema {
	element := func() *schema { return new(g.schemaOf(reflect.Zero(v.Type().Elem()))) }
	switch {
	case v.Type() == reflect.TypeFor[metav1.Duration]():
		return schema{Type: "string", Pattern: `^(0|([0-9.]+(h|m|s|ms|us|ns))+)$`}
	case v.Type() == reflect.TypeFor[Quantity]():
		return schema{Type: []string{"string", "number"}}
	case v.Type() == reflect.TypeFor[Manifest]():
		return schema{Type: "object", Required: []string{"apiVersion", "kind", "metadata"}}
	case v.Kind() == reflect.Pointer:
		return *element()
	case v.Kind() == reflect.Slice:
		return schema{Type: "array", Items: element()}
	case v.Kind() == reflect.Map:
		return schema{Type: "object", Additional: element()}
	case v.Kind() == reflect.Struct:
		return g.object(v)
	case v.Kind() == reflect.Bool:
		return schema{Type: "boolean"}
	case v.CanInt():
		return schema{Type: "integer"}
	case v.CanFloat():
		return schema{Type: "number"}
	case v.Kind() != reflect.String:
		g.t.Fatalf("the file cannot hold a %s", v.Type())
	}
	return schema{Type: "string"}
}

func (g generator) object(v reflect.Value) schema {
	object := schema{Type: "object", Properties: map[string]schema{}, Additional: false}
	for _, s := range settingsOf(v.Type()) {
		value := v.FieldByIndex(s.Index)
		property := g.schemaOf(value)
		property.Description, property.Enum = g.describe(v.Type(), s), enums[s.key]
		if !value.IsZero() {
			property.Default = value.Interface()
		}
		if s.required {
			object.Required = append(object.Required, s.key)
		}
		object.Properties[s.key] = property
	}
	return object
}

// describe returns a field's comment, with keys in place of Go's names.
func (g generator) describe(t reflect.Type, s setting) string {
	owner := t
	if len(s.Index) > 1 {
		owner = t.Field(s.Index[0]).Type
	}
	text := g.comments[owner.Name()+"."+s.Name]
	if text == "" {
		g.t.Errorf("%s.%s has no comment", owner.Name(), s.Name)
	}
	for _, other := range settingsOf(t) {
		text = regexp.MustCompile(`\b`+other.Name+`\b`).ReplaceAllString(text, other.key)
	}
	return text
}

// fieldComments returns the comments of this package's fields, by Type.Field.
func fieldComments(t *testing.T) map[string]string {
	comments := map[string]string{}
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		source, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		var owner string
		for node := range ast.Preorder(source) {
			switch node := node.(type) {
			case *ast.TypeSpec:
				owner = node.Name.Name
			case *ast.Field:
				if node.Doc != nil && len(node.Names) > 0 {
					comments[owner+"."+node.Names[0].Name] = strings.Join(strings.Fields(node.Doc.Text()), " ")
				}
			}
		}
	}
	return comments
}
