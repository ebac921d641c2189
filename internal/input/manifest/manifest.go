// Package manifest reads Kubernetes objects from files as people save them: YAML or JSON, in several
// documents or Lists, in UTF-8 or UTF-16, with any line ends. Values mean what they mean to kubectl.
// No error quotes a value, since any could be a Secret's.
package manifest

import (
	"bytes"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/input"
)

const (
	// MaxBytes limits a file, and a document with its aliases expanded. Kubernetes stores 1.5 MiB an object.
	MaxBytes = 32 << 20
	// MaxDepth limits the nesting of maps and lists. CRDs that embed whole Pods in their schemas reach about 40.
	MaxDepth = 128
)

// Document is one object, or the reason why a part of the input is none.
type Document struct {
	// Place says where it is, as in "shop.yaml, document 2 (line 14), item 3".
	Place  string
	Object *unstructured.Unstructured
	Err    error
}

// Read returns the objects of one file. A broken document does not keep the others from being read.
func Read(name string, r io.Reader) []Document {
	data, err := input.ReadAll(r, MaxBytes)
	if err != nil {
		return []Document{{Place: name, Err: fmt.Errorf("it %w", err)}}
	}
	// Files that were joined keep their byte order marks.
	text := bytes.ReplaceAll(bytes.TrimPrefix(input.Text(data), []byte("\ufeff")), []byte("\n\ufeff"), []byte("\n"))
	var documents []Document
	number := 0
	for _, part := range split(text) {
		value, err := part.decode()
		if value == nil && err == nil {
			continue
		}
		number++
		place := fmt.Sprintf("%s, document %d (line %d)", name, number, part.line)
		if err != nil {
			documents = append(documents, Document{Place: place, Err: fmt.Errorf("line %w", err)})
		} else {
			documents = append(documents, objects(place, value)...)
		}
	}
	return documents
}

// decode returns the value that kubectl would read, or nil for a part that is all comments.
func (p part) decode() (value any, err error) {
	parser := input.Parser{Limits: input.Limits{Depth: MaxDepth, Values: MaxBytes, Bytes: MaxBytes}, Text: p.text, LinesBefore: p.line - 1}
	if _, err := parser.Parse(); err != nil {
		return nil, err
	}
	text := p.text
	if !p.isJSON {
		text, err = yaml.YAMLToJSON(text)
	}
	if err == nil {
		err = utiljson.Unmarshal(text, &value)
	}
	if err != nil {
		return nil, parser.Explain(err)
	}
	return value, nil
}
