package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// schema is what the manual shows of a JSON Schema, or of a CRD's.
type schema struct {
	Description      string
	Type             any
	Default          json.RawMessage
	Enum, Required   []string
	Minimum, Maximum *int
	MaxItems         *int
	Items            *schema
	Properties       map[string]schema
}

func readYAML(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(data, into)
}

// configKeys lists the keys of the config file. The schema has the comments of the fields in internal/config.
func configKeys(path string) (table, error) {
	var root schema
	err := readYAML(path, &root)
	return append(table{{"key", "type", "default", "meaning"}}, root.rows("")...), err
}

// crdFields lists the fields of a CRD's spec or status. The CRD has the comments of the fields in internal/api.
func crdFields(path, part string) (table, error) {
	var crd struct {
		Spec struct {
			Versions [1]struct {
				Schema struct{ OpenAPIV3Schema schema }
			}
		}
	}
	err := readYAML(path, &crd)
	return append(table{{"field", "type", "default", "meaning"}}, crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties[part].rows("")...), err
}

// rows describes each property, and then those within it.
func (s schema) rows(prefix string) (rows table) {
	if s.Items != nil {
		return s.Items.rows(strings.TrimSuffix(prefix, ".") + "[].")
	}
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		property, value := s.Properties[key], ""
		if slices.Contains(s.Required, key) {
			value = "required"
		} else if property.Default != nil {
			value = code(strings.ReplaceAll(string(property.Default), `","`, `", "`))
		}
		rows = append(rows, []string{code(prefix + key), property.typeName(), value, property.meaning(key)})
		rows = append(rows, property.rows(prefix+key+".")...)
	}
	return rows
}

func (s schema) typeName() string {
	if s.Items != nil {
		return "list of " + s.Items.typeName() + "s"
	}
	return fmt.Sprint(s.Type)
}

func (s schema) meaning(key string) string {
	text := prose(s.Description)
	// A comment in Go starts with the name of the field.
	if first, rest, _ := strings.Cut(text, " "); strings.EqualFold(strings.TrimSuffix(first, ","), key) {
		text = code(key) + first[len(key):] + " " + rest
	}
	if s.Enum != nil {
		text += " Values: " + code(strings.Join(s.Enum, "`, `")) + "."
	}
	if s.Minimum != nil && s.Maximum != nil {
		text += fmt.Sprintf(" It ranges from %d to %d.", *s.Minimum, *s.Maximum)
	}
	if s.MaxItems != nil {
		text += fmt.Sprintf(" It takes at most %d items.", *s.MaxItems)
	}
	return text
}
