// Package syncer is the agent: it pulls the objects that kcp workspaces place on one cluster, applies their
// translations there, and pushes their status back.
//
// A process runs an agent while it leads. An agent has one cluster, whose watches all workspaces share, and a connection for
// each workspace's kubeconfig. A connection runs one session after another, and features.go lists what runs in a session.
package syncer

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/config"
)

type (
	// Options are the agent's settings. The fields match the keys of the config file.
	Options = config.Options
	// Kind describes one resource to the agent.
	Kind = config.Kind
	// Workspace says how to reach one workspace, and what it is allowed.
	Workspace = config.Workspace
	// WorkspaceDefaults are the settings that all workspaces share.
	WorkspaceDefaults = config.WorkspaceDefaults
	// Isolation holds the settings that keep one workspace out of another's way.
	Isolation = config.Isolation
	// Quantity is an amount in a quota, such as 500m.
	Quantity = config.Quantity
	// Manifest is a Kubernetes object.
	Manifest = config.Manifest
)

// DefaultOptions returns the settings of an agent with no flags.
func DefaultOptions() Options { return config.Default() }

// Run runs the agent until the context ends, and then returns nil. It returns an error for settings or files
// that are wrong, and for a name that another cluster has. Trouble with a server it logs, and waits out.
func Run(ctx context.Context, options Options) error {
	if err := options.Validate(); err != nil {
		return err
	}
	return (&process{options: options}).run(ctx)
}
