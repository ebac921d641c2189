package plan

import (
	"fmt"

	"github.com/kcp-syncer/syncer/internal/api"
)

// SweepFacts describe all of one workspace's orphans.
type SweepFacts struct {
	Target string
	// Orphans is their number. Limit is the operator's, and Released the SyncTarget's word on how many may go.
	Orphans, Limit, Released int
	// Unreadable says why the caches may not show all that the servers have.
	Unreadable error
}

// Brake says why no orphan may go, or returns nil.
func Brake(f SweepFacts) error {
	switch {
	case f.Orphans == 0:
		return nil
	case f.Orphans > max(f.Limit, f.Released):
		return fmt.Errorf("%d copies have no original, more than the limit of %d, so none is deleted. Restore the originals, "+
			"or let the copies go with: kubectl annotate synctarget %s --overwrite %s=%[1]d", f.Orphans, f.Limit, f.Target, api.AnnotationReleaseOrphans)
	case f.Unreadable != nil:
		return fmt.Errorf("%d copies have no original, and none is deleted while not everything can be read: %w", f.Orphans, f.Unreadable)
	}
	return nil
}
