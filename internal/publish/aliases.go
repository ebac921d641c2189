package publish

import "github.com/kcp-syncer/syncer/internal/publish/apibinding"

// These are described in package apibinding.
var (
	ListBindings = apibinding.List
	FromExports  = apibinding.FromExports
)
