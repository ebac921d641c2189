package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// The programs, for Lab.Bin, that Options.Released adds.
const (
	// ReleasedSyncer is the oldest release from which users may upgrade.
	ReleasedSyncer = "syncer-released"
	// PreviousSyncer is the latest release.
	PreviousSyncer = "syncer-previous"
)

var releases = map[string]string{ReleasedSyncer: "65824f2", PreviousSyncer: "48a31fd"}

// ChartOf returns the folder of the agent's chart in one of those releases.
func (l *Lab) ChartOf(release string) string { return l.Bin(release) + "-chart" }

// installReleased builds the releases from the history of the checkout.
func (l *Lab) installReleased(source string) error {
	for name, commit := range releases {
		dir, err := Cached("release-"+commit, func(dir string) error { return l.buildRelease(source, commit, dir) })
		if err != nil {
			return err
		}
		for link, target := range map[string]string{l.Bin(name): "syncer", l.ChartOf(name): "chart"} {
			if err := os.Symlink(filepath.Join(dir, target), link); err != nil {
				return err
			}
		}
	}
	return nil
}

// buildRelease leaves the program and the chart of a commit in a folder.
func (l *Lab) buildRelease(source, commit, dir string) error {
	tree, archive := filepath.Join(dir, "source"), filepath.Join(dir, "source.tar")
	defer os.RemoveAll(tree)
	defer os.Remove(archive)
	if _, err := Output(exec.Command("git", "-C", source, "archive", "--prefix=source/", "--output="+archive, commit)); err != nil {
		return fmt.Errorf("%w; a shallow clone needs git fetch --unshallow", err)
	}
	if err := runAll([]string{"tar", "-C", dir, "-xf", archive}); err != nil {
		return err
	}
	if err := l.show("go", "build", "-C", tree, "-buildvcs=false", "-o", filepath.Join(dir, "syncer"), "./cmd/syncer"); err != nil {
		return err
	}
	return os.Rename(filepath.Join(tree, "deploy", "chart"), filepath.Join(dir, "chart"))
}
