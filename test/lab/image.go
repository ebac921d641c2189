package lab

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"runtime"
	"slices"
	"strings"
)

// Image is a container image made of busybox and local files. By default it runs as a user other than root.
type Image struct {
	Name string
	// Files maps paths in the image to local files. They must include the shared libraries that the programs need.
	Files map[string]string
	// SetUID is the path of a program in Files that runs as root whoever starts it.
	SetUID string
	// Entrypoint defaults to a sleep that SIGTERM ends, unless there is a Command. A Pod's args replace that.
	Entrypoint, Command []string
	// Root makes it run as root.
	Root bool
}

// The first process of a container ignores every signal for which it has no handler.
var sleepUntilStopped = []string{"sh", "-c", "trap 'exit 0' TERM; sleep infinity & wait"}

// archive returns the image in the format of "docker save".
func (i Image) archive() ([]byte, error) {
	layer, err := i.layer()
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", i.Name, err)
	}
	if i.Entrypoint == nil && i.Command == nil {
		i.Entrypoint = sleepUntilStopped
	}
	user := "65532"
	if i.Root {
		user = ""
	}
	t := newTarball()
	t.addJSON("manifest.json", []any{
		map[string]any{"RepoTags": []string{i.Name}, "Config": "config.json", "Layers": []string{"layer.tar"}},
	})
	t.addJSON("config.json", map[string]any{
		"os":           "linux",
		"architecture": runtime.GOARCH,
		"config":       map[string]any{"User": user, "Env": []string{"PATH=/bin", "HOME=/tmp"}, "Entrypoint": i.Entrypoint, "Cmd": i.Command},
		"rootfs":       map[string]any{"type": "layers", "diff_ids": []string{fmt.Sprintf("sha256:%x", sha256.Sum256(layer))}},
	})
	t.add(tar.Header{Name: "layer.tar", Mode: 0o644}, layer)
	return t.finish()
}

func (i Image) layer() ([]byte, error) {
	busybox, err := exec.LookPath("busybox")
	if err != nil {
		return nil, err
	}
	applets, err := Output(exec.Command(busybox, "--list"))
	if err != nil {
		return nil, err
	}
	files := map[string]string{"/bin/busybox": busybox}
	for path, local := range i.Files {
		files[path] = local
		if loader := loaderOf(local); loader != "" {
			files[loader] = loader
		}
	}

	t := newTarball()
	t.add(tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}, nil)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		header := tar.Header{Name: strings.TrimPrefix(path, "/"), Mode: 0o755}
		if path == i.SetUID {
			header.Mode = 0o4755
		}
		t.addFile(header, files[path])
	}
	for applet := range strings.FieldsSeq(applets) {
		if files["/bin/"+applet] == "" {
			t.add(tar.Header{Typeflag: tar.TypeSymlink, Name: "bin/" + applet, Linkname: "busybox"}, nil)
		}
	}
	return t.finish()
}

// loaderOf returns the dynamic loader that a file names, if any. A position-independent program needs one even
// when it uses no library.
func loaderOf(path string) string {
	program, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer program.Close()
	for _, segment := range program.Progs {
		if segment.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(segment.Open())
			return string(bytes.TrimRight(name, "\x00"))
		}
	}
	return ""
}
