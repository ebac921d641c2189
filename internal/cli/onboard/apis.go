package onboard

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/onboard/decision"
	"github.com/kcp-syncer/syncer/internal/grant"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// The weights in the lobby: a tenant waits for a new workspace, and nobody for an audit.
const (
	auditWeight = iota
	repairWeight
	setupWeight
)

// apis are the caches of a workspace's SyncTargets and Placements.
type apis struct {
	targets, placements apply.Client
	stop                context.CancelFunc
	// lost says that the workspace no longer serves one of the two.
	lost atomic.Bool
}

func (m *member) dropAPIs() {
	if m.apis != nil {
		m.apis.stop()
		m.apis = nil
	}
}

// target returns nil unless the workspace is known to have it.
func (m *member) target(name string) *api.SyncTarget {
	if m.apis == nil {
		return nil
	}
	return decode[api.SyncTarget](m.apis.targets.Get("", name))
}

// provideAPIs returns nil once the workspace serves our kinds, and both have been listed.
func (m *members) provideAPIs(ctx context.Context, v *visit) error {
	if v.apis != nil && v.apis.lost.Load() {
		v.dropAPIs()
	}
	if v.apis == nil {
		if err := m.install(ctx, v); err != nil {
			return err
		}
		v.apis = m.watchAPIs(v.member)
	}
	// The lists take a moment, and waiting for them here keeps the turn in the lobby.
	return wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		strict := func(string) bool { return false }
		err := cmp.Or(v.apis.targets.Err(strict), v.apis.placements.Err(strict))
		if errors.Is(err, watch.ErrNotListed) {
			return false, nil
		}
		return true, err
	})
}

// exportFor returns the first export of the workspace's clusters that could be written, and the names of its CRDs.
func (m *members) exportFor(v *visit) (_ apibinding.Export, crds []string, failure error) {
	for _, c := range v.clusters {
		if c.export == "" || c.fault != nil {
			continue
		}
		crds, err := m.exports.crdsOf(c.export)
		if err == nil || errors.Is(err, queue.ErrWaiting) {
			return c.export, crds, err
		}
		failure = cmp.Or(failure, err)
	}
	return "", nil, failure
}

// install binds an export. A workspace that has some of those APIs already does without.
func (m *members) install(ctx context.Context, v *visit) error {
	export, exported, exportErr := m.exportFor(v)
	if errors.Is(exportErr, queue.ErrWaiting) {
		return exportErr
	}
	if err := m.takeTurn(ctx, v, m.weightOf(v)); err != nil {
		return err
	}
	if exportErr != nil {
		// A new workspace must wait, since CRDs would stand in the export's way for good. Any other goes on.
		if targets, err := workspace.ListTargets(ctx, v.server); err != nil || len(targets) == 0 {
			return exportErr
		}
	}
	w := grant.Workspace{Server: v.server}
	err := w.CheckExport(ctx, export, exported...)
	if err == nil {
		err = w.Bind(ctx, export)
	}
	if err != nil && !errors.Is(err, grant.ErrHasAPIs) {
		return err
	}
	return publisher.New(m.exports.probes, v.server.REST, false).InstallOwn(ctx)
}

func (m *members) weightOf(v *visit) int {
	if slices.ContainsFunc(v.clusters, func(c *cluster) bool { return !m.home.entry(c.Name, v.name).Live() }) {
		return setupWeight
	}
	return auditWeight
}

func (m *members) watchAPIs(w *member) *apis {
	ctx, stop := context.WithCancel(w.lifetime)
	a := &apis{
		stop: stop, placements: newClient(w.server, api.Placements, watch.Config{}),
		targets: newClient(w.server, api.SyncTargets, watch.Config{Trim: func(o *watch.Object) *watch.Object {
			return o.Only("metadata", "spec", `"status":{status.conditions,status.failing,status.lastHeartbeatTime}`)
		}}),
	}
	a.targets.OnChange(ctx, func(c watch.Change) {
		if c.After == nil && !c.Listed && decision.StateOf(cmp.Or(decode[api.SyncTarget](c.Before), &api.SyncTarget{}), time.Now()).Drain.Done {
			w.drained.Store(c.Before.Name, true)
		} else {
			w.drained.Delete(c.Latest().Name)
		}
	})
	for _, cache := range []apply.Client{a.targets, a.placements} {
		cache.OnChange(ctx, func(watch.Change) { m.Add(w.key) })
		cache.OnList(ctx, func(err error) {
			if apierrors.IsNotFound(err) {
				a.lost.Store(true)
			}
			m.Add(w.key)
		})
		cache.Start(ctx)
	}
	return a
}
