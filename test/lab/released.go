package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// ReleasedSyncer is the program, for Lab.Bin, that Options.Released adds.
const ReleasedSyncer = "syncer-released"

// releasedCommit is the oldest release from which users may upgrade.
const releasedCommit = "65824f2"

// installReleased builds that release from the history of the checkout.
func (l *Lab) installReleased(source string) error {
	dir, err := Cached("syncer-"+releasedCommit, func(dir string) error {
		tree, archive := filepath.Join(dir, "source"), filepath.Join(dir, "source.tar")
		defer os.RemoveAll(tree)
		defer os.Remove(archive)
		if _, err := Output(exec.Command("git", "-C", source, "archive", "--prefix=source/", "--output="+archive, releasedCommit)); err != nil {
			return fmt.Errorf("%w; a shallow clone needs git fetch --unshallow", err)
		}
		if err := runAll([]string{"tar", "-C", dir, "-xf", archive}); err != nil {
			return err
		}
		return l.show("go", "build", "-C", tree, "-buildvcs=false", "-o", filepath.Join(dir, "syncer"), "./cmd/syncer")
	})
	if err != nil {
		return err
	}
	return os.Symlink(filepath.Join(dir, "syncer"), l.Bin(ReleasedSyncer))
}
