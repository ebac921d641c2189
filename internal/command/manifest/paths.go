package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Load reads a file, the manifests in and below a folder, or stdin for "-".
func Load(path string, stdin io.Reader) []Document {
	if path == "-" {
		return Read("stdin", stdin)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return loadFolder(path)
	}
	return loadFile(path)
}

func loadFile(path string) []Document {
	file, err := os.Open(path)
	if err != nil {
		return []Document{{Place: path, Err: errors.Unwrap(err)}}
	}
	defer file.Close()
	return Read(path, file)
}

func loadFolder(root string) []Document {
	var documents []Document
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error { // Errors become Documents.
		path := filepath.Join(root, name)
		switch {
		case err != nil:
			documents = append(documents, Document{Place: path, Err: err})
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			documents = append(documents, loadFile(path)...)
		}
		return nil
	})
	return documents
}
