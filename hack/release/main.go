// Command release packs the binaries that the Makefile has built. Each is at a path that ends with OS/ARCH/syncer.
//
//	release image NAME FILE BINARY...
//	release dist VERSION FOLDER BINARY...
package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kcp-syncer/syncer/hack/pack"
)

var errUsage = errors.New("want image NAME FILE, or dist VERSION FOLDER, and then the binaries")

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 4 {
		return errUsage
	}
	binaries, err := readBinaries(args[3:])
	if err != nil {
		return err
	}
	switch args[0] {
	case "image":
		return writeImage(args[1], args[2], binaries)
	case "dist":
		return writeArchives(args[1], args[2], binaries)
	}
	return errUsage
}

func readBinaries(paths []string) ([]pack.Binary, error) {
	var binaries []pack.Binary
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		system, arch := filepath.Split(filepath.Dir(path))
		binaries = append(binaries, pack.Binary{OS: filepath.Base(system), Arch: arch, Content: content})
	}
	return binaries, nil
}

func writeImage(name, path string, binaries []pack.Binary) error {
	archive, err := pack.Image(name, binaries...)
	if err != nil {
		return err
	}
	return os.WriteFile(path, archive, 0o644)
}

func writeArchives(version, dir string, binaries []pack.Binary) error {
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	var checksums []byte
	for _, binary := range binaries {
		archive, err := pack.Archive(binary, licence)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("syncer_%s_%s_%s.tar.gz", version, binary.OS, binary.Arch)
		if err := os.WriteFile(filepath.Join(dir, name), archive, 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(dir, "checksums.txt"), checksums, 0o644)
}
