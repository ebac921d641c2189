// Package manifest reads Kubernetes objects from files as people save them: YAML or JSON, in several
// documents or Lists, in UTF-8 or UTF-16, with any line ends. Values mean what they mean to kubectl.
// No error quotes a value, since any could be a Secret's.
package manifest

import (
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	text, err := readText(r)
	if err != nil {
		return []Document{{Place: name, Err: err}}
	}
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
			documents = append(documents, Document{Place: place, Err: err})
		} else {
			documents = append(documents, objects(place, value)...)
		}
	}
	return documents
}

// readText returns UTF-8 with plain line feeds.
func readText(r io.Reader) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(raw) > MaxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB: split it", MaxBytes>>20)
	}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(unmarked(raw)), encoding.UTF8Validator), raw)
	if err != nil {
		return nil, fmt.Errorf("line %d is not text in UTF-8 or UTF-16: save the file as UTF-8", 1+bytes.Count(text, []byte("\n")))
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	// Files that were joined keep their marks.
	return bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\n\ufeff"), []byte("\n")), nil
}

// unmarked reads UTF-16 that has no byte order mark, as YAML asks and no library does: by the zero half of the
// first character.
func unmarked(raw []byte) transform.Transformer {
	switch bytes.IndexByte(raw, 0) {
	case 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}
