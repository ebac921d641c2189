// Package manifest reads Kubernetes objects from files as people save them: YAML or JSON, in several
// documents or Lists, in UTF-8 or UTF-16, with any line ends. Values mean what they mean to kubectl.
// No error quotes a value, since any could be a Secret's.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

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
	text, _, err := transform.Bytes(decoderFor(raw), raw)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not text in UTF-8 or UTF-16: save it as UTF-8")
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	// Files that were joined keep their marks.
	return bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\ufeff")), []byte("\n\ufeff"), []byte("\n")), nil
}

// decoderFor goes by the byte order mark, or else by the first character, which in a manifest is ASCII.
func decoderFor(raw []byte) transform.Transformer {
	switch {
	case len(raw) < 2:
	case raw[0] == 0xff && raw[1] == 0xfe, raw[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()
	case raw[0] == 0xfe && raw[1] == 0xff, raw[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()
	}
	return transform.Nop
}
