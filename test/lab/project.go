package lab

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Project is a build of someone else's controllers, with their manifests.
type Project struct{ name, dir string }

// BuildProject compiles the tools of the module in servers/NAME, on first use, and keeps the folder "config" of each
// given module. Call it before Main, since nothing can be downloaded beside a node.
func BuildProject(name string, modules ...string) (Project, error) {
	source, err := SourceDir()
	if err != nil {
		return Project{}, err
	}
	pinning := filepath.Join(source, "test", "lab", "servers", name)
	pins, err := os.ReadFile(filepath.Join(pinning, "go.mod"))
	if err != nil {
		return Project{}, err
	}
	digest := sha256.Sum256(fmt.Append(pins, modules))
	dir, err := Cached(fmt.Sprintf("%s-%x", name, digest[:4]), func(dir string) error { return compileProject(pinning, modules, dir) })
	return Project{name, dir}, err
}

func compileProject(pinning string, modules []string, dir string) error {
	build := exec.Command("go", "build", "-C", pinning, "-buildvcs=false", "-ldflags=-s -w", "-o", dir+"/bin/", "tool")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if _, err := Output(build); err != nil {
		return err
	}
	for _, module := range modules {
		source, err := Output(exec.Command("go", "list", "-C", pinning, "-m", "-f", "{{.Dir}}", module))
		if err != nil {
			return err
		}
		if err := os.CopyFS(filepath.Join(dir, path.Base(module)), os.DirFS(filepath.Join(source, "config"))); err != nil {
			return err
		}
	}
	return nil
}

// ImageName returns the lab's name for the image of a program.
func (p Project) ImageName(program string) string {
	return "lab.invalid/" + p.name + "/" + program + ":1"
}

// Image returns one that starts a program, which it has at that path.
func (p Project) Image(program, path string) Image {
	return Image{Name: p.ImageName(program), Files: map[string]string{path: filepath.Join(p.dir, "bin", program)}, Entrypoint: []string{path}}
}

// Config returns a folder of manifests. Its name starts with the last part of a module's.
func (p Project) Config(folder string) string { return filepath.Join(p.dir, folder) }

// Manifests joins all in such a folder, apart from those in the named folders within it.
func (p Project) Manifests(folder string, except ...string) (string, error) {
	var documents []string
	err := filepath.WalkDir(p.Config(folder), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(except, entry.Name()):
			return fs.SkipDir
		case filepath.Ext(path) != ".yaml":
			return nil
		}
		text, err := os.ReadFile(path)
		documents = append(documents, string(text))
		return err
	})
	return strings.Join(documents, "\n---\n") + "\n---\n", err
}
