package connect

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/kcp-syncer/syncer/internal/input"
)

// maxFileSize leaves room for a kubeconfig with some thousand clusters.
const maxFileSize = 16 << 20

// fileSet remembers the files that were read, by digest: a token that replaces another has the same size,
// and can have the same time. The zero digest stands for a file that could not be read.
type fileSet map[string][sha256.Size]byte

// read returns a file's text, and remembers its digest. The error starts with what, such as "CA file".
func (f fileSet) read(what, path string) ([]byte, error) {
	data, err := readFile(path)
	f[path] = digest(data, err)
	if err != nil {
		return nil, fmt.Errorf("%s %s %w", what, path, err)
	}
	text := input.Text(data)
	// A reader also sees an empty file while a writer replaces it in place.
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, fmt.Errorf("%s %s %w", what, path, errEmpty)
	}
	return text, nil
}

func (f fileSet) changed() bool {
	for path, was := range f {
		if digest(readFile(path)) != was {
			return true
		}
	}
	return false
}

func digest(data []byte, err error) [sha256.Size]byte {
	if err != nil {
		return [sha256.Size]byte{}
	}
	return sha256.Sum256(data)
}

// These complete a sentence that starts with the file's name.
var (
	errMissing    = errors.New("does not exist: check the path")
	errEmpty      = errors.New("is empty: check the command that wrote it")
	errNotRegular = errors.New("is not a regular file: name a file, which can be read again when it changes")
	errTooLarge   = fmt.Errorf("is larger than %d MiB: check that it is the right file", maxFileSize>>20)
)

// readFile looks before it opens, since opening a pipe can block for ever.
func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, unreadable(err)
	case !info.Mode().IsRegular():
		return nil, errNotRegular
	case info.Size() > maxFileSize:
		return nil, errTooLarge
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, unreadable(err)
	}
	return data, nil
}

func unreadable(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return errMissing
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot be read: %w: check the path and its permissions", err)
}
