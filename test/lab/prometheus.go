package lab

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
)

// Promtool returns the path of Prometheus's promtool: the one on PATH, or else Debian's. It needs no running lab.
// conda-forge's package of Prometheus lacks it, and go install refuses that module.
func Promtool() (string, error) {
	if path, err := exec.LookPath("promtool"); err == nil {
		return path, nil
	}
	dir, err := Cached("promtool-debian", func(dir string) error {
		// Older releases have it in the server's package.
		var errs error
		for _, name := range []string{"promtool", "prometheus"} {
			err := unpackDebian(dir, name)
			if err == nil {
				return nil
			}
			errs = errors.Join(errs, err)
		}
		return fmt.Errorf("put promtool on PATH, or run apt-get update: %w", errs)
	})
	return filepath.Join(dir, "usr", "bin", "promtool"), err
}

// unpackDebian takes a package's files without installing it, so it needs no root and starts no service.
func unpackDebian(dir, name string) error {
	download := exec.Command("apt-get", "download", name)
	download.Dir = dir
	if _, err := Output(download); err != nil {
		return err
	}
	archives, _ := filepath.Glob(filepath.Join(dir, name+"_*.deb")) // The pattern is sound.
	if len(archives) != 1 {
		return fmt.Errorf("apt-get has no package %s", name)
	}
	return runAll([]string{"dpkg-deb", "--extract", archives[0], dir})
}
