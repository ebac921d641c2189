package placement

import "github.com/kcp-syncer/syncer/internal/kube/watch"

// ShowSyncTarget stands in for the fleet's watch.
func ShowSyncTarget(p *Placer, change watch.Change) { p.census.See(change) }
