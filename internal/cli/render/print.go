package render

import (
	"cmp"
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

// The items of a List go between these, so that no List need be held in memory.
const (
	listStart  = "{\n  \"apiVersion\": \"v1\",\n  \"items\": ["
	listIndent = "    "
	listEnd    = "],\n  \"kind\": \"List\"\n}\n"
)

// Printer writes copies as they come: in YAML as documents, in JSON as one List.
type Printer struct {
	Out    io.Writer
	Format Format
	// Diff prints a unified diff from each original to its copy instead.
	Diff bool

	started bool
}

// Print writes a result's copy, if it has one.
func (p *Printer) Print(r Result) error {
	if r.Copy == nil {
		return nil
	}
	text, err := p.text(r)
	if err != nil {
		return fmt.Errorf("%s: printing %s: %w", r.Place, p.Format, err)
	}
	p.started = true
	_, err = io.WriteString(p.Out, text)
	return err
}

// Close ends the List, if there is one.
func (p *Printer) Close() error {
	if p.Diff || p.Format != JSON {
		return nil
	}
	_, err := io.WriteString(p.Out, p.lead(listStart, "\n  ")+listEnd)
	return err
}

func (p *Printer) text(r Result) (string, error) {
	switch {
	case p.Diff:
		before, beforeErr := p.Format.encode(r.Original, "")
		after, afterErr := p.Format.encode(r.Copy, "")
		return udiff.Unified(r.label("upstream", r.Original), r.label("cluster", r.Copy), before, after), cmp.Or(beforeErr, afterErr)
	case p.Format == JSON:
		item, err := JSON.encode(r.Copy, listIndent)
		return p.lead(listStart, ",") + "\n" + listIndent + strings.TrimSuffix(item, "\n"), err
	}
	document, err := YAML.encode(r.Copy, "")
	return p.lead("", "---\n") + document, err
}

func (p *Printer) lead(first, later string) string {
	if p.started {
		return later
	}
	return first
}

func (r *Result) label(side string, obj *unstructured.Unstructured) string {
	return path.Join(side, obj.GetNamespace(), r.resource.name, obj.GetName())
}

// encode takes a new encoder for each object: YAML's keeps all that it has ever written.
func (f Format) encode(obj *unstructured.Unstructured, indent string) (string, error) {
	if f == YAML {
		text, err := yaml.Marshal(obj.Object)
		return string(text), err
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetIndent(indent, "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(obj.Object)
	return text.String(), err
}
