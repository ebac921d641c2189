// Package input reads the files that people write: manifests, config files, chart values and kubeconfigs. It turns their bytes
// into text, and parses YAML and JSON within limits. Its errors name the line and quote no value, since a value may be a credential.
package input

import (
	"bytes"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadAll returns the bytes of r, and refuses more than limit of them. The error completes a sentence that starts with a file's name.
func ReadAll(r io.Reader, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	if len(data) > limit {
		return nil, fmt.Errorf("is larger than %d MiB: check that it is the right file", limit>>20)
	}
	return data, nil
}

// Text returns a file's contents as UTF-8 with line feeds. It reads UTF-16 too, which PowerShell writes.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unmarked(data)), data) // These decoders do not fail. The parser finds what is not text.
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}

// unmarked returns the encoding of a file without a byte order mark. YAML's specification tells UTF-16 by the zero half of
// the first character.
func unmarked(data []byte) transform.Transformer {
	switch bytes.IndexByte(data, 0) {
	case 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	case 1:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.Nop
}
