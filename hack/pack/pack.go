// Package pack wraps built binaries for release: as an OCI image, and as archives to download. Equal inputs give
// equal bytes, because no time, owner or path of the machine is recorded.
package pack

import (
	"archive/tar"
	"bytes"
	"io/fs"
	"strings"
	"time"
)

// Binary is the syncer, built for one platform.
type Binary struct {
	OS, Arch string
	Content  []byte
}

// file is an entry of a tar archive: a folder if its name ends with a slash, or a symbolic link if it has a target.
type file struct {
	name, target string
	mode         fs.FileMode
	content      []byte
}

func (f file) header() *tar.Header {
	h := &tar.Header{Name: f.name, Linkname: f.target, Mode: int64(f.mode), Size: int64(len(f.content)), ModTime: time.Unix(0, 0)}
	switch {
	case f.target != "":
		h.Typeflag = tar.TypeSymlink
	case strings.HasSuffix(f.name, "/"):
		h.Typeflag = tar.TypeDir
	}
	return h
}

func tarOf(files ...file) ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range files {
		if err := w.WriteHeader(f.header()); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}
