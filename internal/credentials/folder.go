package credentials

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
)

// signature ends each file, so that a later run knows which ones it may remove.
const signature = "\n# The kcp syncer wrote this file from a Secret, and removes it with that Secret.\n"

type folder string

// fill gives each credential a file, and removes the files of those that have gone.
func (f folder) fill(credentials []credential) error {
	entries, err := os.ReadDir(string(f))
	wanted := map[string]bool{}
	for _, c := range credentials {
		wanted[c.file] = true
		err = errors.Join(err, f.write(c.file, slices.Concat(c.kubeconfig, []byte(signature))))
	}
	for _, entry := range entries {
		if name := entry.Name(); !wanted[name] && entry.Type().IsRegular() && bytes.HasSuffix(f.read(name), []byte(signature)) {
			err = errors.Join(err, os.Remove(f.path(name)))
		}
	}
	return err
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// read returns nothing for a file that cannot be read.
func (f folder) read(name string) []byte {
	content, _ := os.ReadFile(f.path(name))
	return content
}

func (f folder) write(name string, content []byte) error {
	if bytes.Equal(f.read(name), content) {
		return nil
	}
	draft := f.path(".draft") // The agent passes over hidden files.
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, f.path(name))
}
