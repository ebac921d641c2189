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

// ScriptImage returns an image of test/clients/script, with this machine's Node.js. The first call downloads
// the JavaScript client, so it must come before Main.
func ScriptImage() (Image, error) {
	source, err := SourceDir()
	if err != nil {
		return Image{}, err
	}
	node, err := exec.LookPath("node")
	if err != nil {
		return Image{}, fmt.Errorf("the packages nodejs and npm are needed: %w", err)
	}
	script := filepath.Join(source, "test", "clients", "script")
	manifest, err := os.ReadFile(filepath.Join(script, "package.json"))
	if err != nil {
		return Image{}, err
	}
	digest := sha256.Sum256(manifest)
	dir, err := Cached(fmt.Sprintf("script-%x", digest[:4]), func(dir string) error {
		if err := os.WriteFile(filepath.Join(dir, "package.json"), manifest, 0o644); err != nil {
			return err
		}
		_, err := Output(exec.Command("npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund"))
		return err
	})
	if err != nil {
		return Image{}, err
	}
	image := Image{
		Name: "lab.invalid/script:1", Entrypoint: []string{"node", "/app/script.js"},
		Files: map[string]string{"/bin/node": node, "/app/script.js": filepath.Join(script, "script.js")},
	}
	image.addLibraries(node)
	return image, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && (strings.HasSuffix(path, "js") || strings.HasSuffix(path, ".json")) {
			image.Files["/app"+strings.TrimPrefix(path, dir)] = path
		}
		return err
	})
}

// TraefikImage returns an image of Traefik. The first call downloads the program, so it must come before Main.
func TraefikImage() (Image, error) {
	prefix, err := condaPackages("traefik=3.7.1")
	return Image{
		Name: "lab.invalid/traefik:1", Entrypoint: []string{"traefik"},
		Files: map[string]string{"/bin/traefik": filepath.Join(prefix, "bin", "traefik")},
	}, err
}

// PythonImage returns an image of Python with Kubernetes' client. The first call downloads both, so it must come before Main.
func PythonImage() (Image, error) {
	const version = "3.13"
	prefix, err := condaPackages("python-kubernetes=35.0.0", "python="+version)
	if err != nil {
		return Image{}, err
	}
	// A conda environment cannot be moved, so each file keeps its path.
	python := filepath.Join(prefix, "bin", "python"+version)
	image := Image{Name: "lab.invalid/python:1", Entrypoint: []string{python, "-u"}, Files: map[string]string{python: python}}
	programs := []string{python}
	err = filepath.WalkDir(filepath.Join(prefix, "lib", "python"+version), func(path string, _ fs.DirEntry, err error) error {
		switch filepath.Ext(path) {
		case ".so":
			programs = append(programs, path)
			fallthrough
		case ".py":
			image.Files[path] = path
		}
		return err
	})
	image.addLibraries(programs...)
	return image, err
}

// condaPackages installs packages from conda-forge into an environment of their own, and returns its folder.
func condaPackages(packages ...string) (prefix string, err error) {
	dir, err := Cached(strings.ReplaceAll(strings.Join(packages, "-"), "=", "-"), func(dir string) error {
		_, err := Output(exec.Command("micromamba", condaArgs(filepath.Join(dir, "env"), packages)...))
		return err
	})
	return filepath.Join(dir, "env"), err
}

var neededLibrary = regexp.MustCompile(`=> (/\S+)`)

func (i Image) addLibraries(programs ...string) {
	listing, _ := Output(exec.Command("ldd", programs...)) // It fails on a program that needs none.
	for _, match := range neededLibrary.FindAllStringSubmatch(listing, -1) {
		i.Files[filepath.Clean(match[1])] = match[1]
	}
}
