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

// kustomizations are the names under which kustomize looks for its own file, which holds no object.
var kustomizations = []string{"kustomization.yaml", "kustomization.yml", "Kustomization"}

// Load reads a file, the manifests in and below a folder, or stdin for "-". It also returns the paths of
// kustomize's files in a folder, which it passes over.
func Load(path string, stdin io.Reader) (documents []Document, passedOver []string) {
	if path == "-" {
		return Read("stdin", stdin), nil
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return loadFolder(path)
	}
	return loadFile(path), nil
}

func loadFile(path string) []Document {
	file, err := os.Open(path)
	if err != nil {
		return []Document{{Place: path, Err: errors.Unwrap(err)}}
	}
	defer file.Close()
	return Read(path, file)
}

func loadFolder(root string) (documents []Document, passedOver []string) {
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error { // Errors become Documents.
		path := filepath.Join(root, name)
		switch {
		case err != nil:
			documents = append(documents, Document{Place: path, Err: err})
		case name != "." && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.IsDir():
		case slices.Contains(kustomizations, entry.Name()):
			passedOver = append(passedOver, path)
		case slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			documents = append(documents, loadFile(path)...)
		}
		return nil
	})
	return documents, passedOver
}
