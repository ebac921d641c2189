package lab

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// debianPython is the interpreter that sees the package python3-kubernetes, whichever is first on PATH.
const debianPython = "/usr/bin/python3"

// ManagerImage returns an image of test/clients/manager. The first call builds the program and may download
// modules, so it must come before Main.
func ManagerImage() (Image, error) {
	source, err := SourceDir()
	if err != nil {
		return Image{}, err
	}
	module, digest := filepath.Join(source, "test", "clients", "manager"), sha256.New()
	for _, name := range []string{"go.mod", "main.go"} {
		content, err := os.ReadFile(filepath.Join(module, name))
		if err != nil {
			return Image{}, err
		}
		digest.Write(content)
	}
	dir, err := Cached(fmt.Sprintf("manager-%x", digest.Sum(nil)[:4]), func(dir string) error {
		_, err := Output(exec.Command("go", "build", "-C", module, "-buildvcs=false", "-ldflags=-s -w", "-o", dir, "."))
		return err
	})
	if err != nil {
		return Image{}, err
	}
	program := filepath.Join(dir, "manager")
	image := Image{Name: "lab.invalid/manager:1", Files: map[string]string{"/bin/manager": program}, Entrypoint: []string{"manager"}}
	image.addLibraries(program)
	return image, nil
}

// PythonImage returns an image of test/clients/script.py, with this machine's Python and its Kubernetes client.
func PythonImage() (Image, error) {
	source, err := SourceDir()
	if err != nil {
		return Image{}, err
	}
	folders, err := Output(exec.Command(debianPython, "-I", "-c", `import kubernetes, os
print(os.path.dirname(os.__file__), os.path.dirname(kubernetes.__path__[0]))`))
	if err != nil {
		return Image{}, fmt.Errorf("the package python3-kubernetes is needed: %w", err)
	}
	image := Image{
		Name: "lab.invalid/python:1", Entrypoint: []string{debianPython, "/script.py"},
		Files: map[string]string{debianPython: debianPython, "/script.py": filepath.Join(source, "test", "clients", "script.py")},
	}
	image.addLibraries(debianPython)
	for folder := range strings.FieldsSeq(folders) {
		if err := image.addPythonModules(folder); err != nil {
			return Image{}, err
		}
	}
	return image, nil
}

func (i Image) addPythonModules(folder string) error {
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		switch filepath.Ext(path) {
		case ".so":
			i.addLibraries(path)
			i.Files[path] = path
		case ".py":
			i.Files[path] = path
		}
		return nil
	})
}

var neededLibrary = regexp.MustCompile(`=> (/\S+)`)

func (i Image) addLibraries(program string) {
	listing, _ := Output(exec.Command("ldd", program)) // It fails on a program that needs none.
	for _, match := range neededLibrary.FindAllStringSubmatch(listing, -1) {
		i.Files[match[1]] = match[1]
	}
}
