package lab

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"errors"
	"os"
)

// tarball builds a tar archive in memory, and keeps its errors for finish.
type tarball struct {
	data   bytes.Buffer
	writer *tar.Writer
	err    error
}

func newTarball() *tarball {
	t := &tarball{}
	t.writer = tar.NewWriter(&t.data)
	return t
}

func (t *tarball) add(header tar.Header, content []byte) {
	header.Size = int64(len(content))
	err := t.writer.WriteHeader(&header)
	if err == nil {
		_, err = t.writer.Write(content)
	}
	t.err = errors.Join(t.err, err)
}

func (t *tarball) addFile(header tar.Header, local string) {
	content, err := os.ReadFile(local)
	t.err = errors.Join(t.err, err)
	t.add(header, content)
}

func (t *tarball) addJSON(name string, value any) {
	content, err := json.Marshal(value)
	t.err = errors.Join(t.err, err)
	t.add(tar.Header{Name: name, Mode: 0o644}, content)
}

func (t *tarball) finish() ([]byte, error) {
	err := errors.Join(t.err, t.writer.Close())
	return t.data.Bytes(), err
}
