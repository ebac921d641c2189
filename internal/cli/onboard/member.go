package onboard

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/onboard/decision"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
)

const (
	// workers are enough for many workspaces to hang, or to wait for their turns.
	workers = 1000
	// This many workspaces are set up, changed or audited at a time, not counting one that has taken setupTime.
	setupsAtOnce = 8
	setupTime    = 10 * time.Second
	// longestWait for such a turn leaves a reconcile enough of its time.
	longestWait = 20 * time.Second
)

// members keeps the clusters in the workspaces. Its keys are workspaces.
type members struct {
	*queue.Queue[key, *member]
	home    *home
	forest  *forest
	exports *exports
	lobby   *pace.Lobby
	// reports has the states of each workspace that has been looked at, and changes hears when some have changed.
	reports sync.Map
	changes watch.Listeners[struct{}]
}

// states has a workspace's state with each cluster that it concerns, by the cluster's name.
type states map[string]decision.State

// member is what is remembered of a workspace between reconciles.
type member struct {
	*node
	server *connect.Server
	// confirmed says that kcp has the logical cluster at this path.
	confirmed bool
	// children follows the workspaces within. It is nil until then.
	children *apply.Client
	// apis is nil until the workspace serves SyncTargets and Placements.
	apis   *apis
	audits map[string]*audit
	// drained has the names of the SyncTargets that were drained when they were deleted.
	drained sync.Map
	// contested has the times at which the records of other homes were last replaced.
	contested map[string]time.Time
	// failingSince is zero unless the last reconcile failed.
	failingSince time.Time
}

// visit is one reconcile's knowledge.
type visit struct {
	*member
	*queue.Turn[*member]
	// clusters are those that select the workspace or still serve it, and selected has the names of the former.
	clusters []*cluster
	selected sets.Set[string]
	faults   map[string]error
	// leave ends the turn in the lobby. It is nil until one is taken.
	leave func()
}

func newMembers(ctx context.Context, h *home, f *forest, e *exports) *members {
	m := &members{home: h, forest: f, exports: e, lobby: pace.NewLobby(setupsAtOnce, setupTime)}
	m.Queue = queue.New(queue.Config[key, *member]{Reconcile: m.reconcile, Workers: workers, Report: func(k key, result queue.Result) {
		if result.Lasting {
			h.notices.Post(fmt.Errorf("workspace %s: %w", k.path, result.Err))
		}
	}})
	addAll := watch.Call[struct{}](func() { m.addWhere(func(*node) bool { return true }) })
	h.orders.Add(ctx, addAll)
	e.written.Add(ctx, addAll)
	f.changes.Add(ctx, m.Add)
	f.losses.Add(ctx, m.Add)
	h.secrets.OnChange(ctx, func(c watch.Change) {
		if !c.Listed {
			m.addWhere(func(n *node) bool { return n.name == mailbox.LogicalCluster(c.Latest().Name) })
		}
	})
	return m
}

func (m *members) addWhere(test func(*node) bool) {
	for _, k := range m.forest.all(test) {
		m.Add(k)
	}
}

func (m *members) reconcile(ctx context.Context, k key, turn *queue.Turn[*member]) error {
	n, standing := m.forest.get(k)
	if n == nil {
		turn.Memo = nil
		m.publish(k, nil)
		return nil
	}
	if turn.Memo == nil || turn.Memo.node != n {
		server, err := m.home.server.In(logicalcluster.NewPath(k.name))
		if err != nil {
			return err
		}
		turn.Memo = &member{node: n, server: server, audits: map[string]*audit{}, contested: map[string]time.Time{}}
	}
	v := m.newVisit(turn)
	defer func() {
		if v.leave != nil {
			v.leave()
		}
	}()
	err := v.server.Explain(v.server.Excuse(ctx, m.tend(ctx, v, standing)))
	worst := queue.Worst(append(slices.Collect(maps.Values(v.faults)), err)...)
	if !queue.Quiet(worst) {
		m.publish(k, m.reportOn(v, err, worst))
	}
	return worst
}

func (m *members) newVisit(turn *queue.Turn[*member]) *visit {
	v := &visit{member: turn.Memo, Turn: turn, selected: sets.New[string](), faults: map[string]error{}}
	for _, c := range m.home.clusters() {
		// A Workspace is in its tenant's hands, and could name another's logical cluster.
		entry := m.home.entry(c.Name, v.name)
		if m.forest.selects(c, v.node) {
			v.selected.Insert(c.Name)
		}
		if v.selected.Has(c.Name) || entry.Live() && entry.Path == v.path {
			v.clusters = append(v.clusters, c)
		}
	}
	return v
}

// tend returns the faults of the whole workspace, and notes those of single clusters.
func (m *members) tend(ctx context.Context, v *visit, standing standing) error {
	if !standing.deleting.IsZero() {
		if deleted, err := m.bury(ctx, v, standing); deleted || err != nil {
			return err
		}
	} else if !standing.ready && !v.confirmed {
		v.clusters = slices.DeleteFunc(v.clusters, func(c *cluster) bool { return !m.home.entry(c.Name, v.name).Live() })
		if len(v.clusters) == 0 {
			return nil // It is being made.
		}
	}
	if err := m.enter(ctx, v); err != nil {
		return err
	}
	if len(v.clusters) == 0 {
		v.dropAPIs()
		return nil
	}
	for _, c := range v.clusters {
		if err := m.keepSelection(ctx, v, c); err != nil {
			return err
		}
	}
	if err := m.provideAPIs(ctx, v); err != nil {
		return err
	}
	// An agent gets its credential last, so that it finds the other clusters and the Placements when it starts.
	targets := map[string]*api.SyncTarget{}
	for _, c := range v.clusters {
		targets[c.Name], v.faults[c.Name] = m.keepTarget(ctx, v, c)
	}
	placementsErr := m.keepPlacements(ctx, v)
	for _, c := range v.clusters {
		if targets[c.Name] != nil && c.fault == nil {
			v.faults[c.Name] = queue.Worst(v.faults[c.Name], m.keepRights(ctx, v, c, targets[c.Name]))
		}
	}
	return placementsErr
}

// enter makes sure that the workspace is what its parent says, and then follows its children.
func (m *members) enter(ctx context.Context, v *visit) error {
	if !v.confirmed {
		if err := m.home.server.ConfirmPath(ctx, logicalcluster.NewPath(v.path), logicalcluster.Name(v.name)); err != nil {
			return err
		}
		v.confirmed = true
	}
	if v.children == nil {
		v.children = new(m.forest.watchChildren(v.lifetime, v.server, v.path, v.node))
		v.children.Start(v.lifetime)
	}
	return nil
}

// takeTurn waits until the workspace may make many requests. Those with a greater weight go first.
func (m *members) takeTurn(ctx context.Context, v *visit, weight int) error {
	if v.leave != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, longestWait)
	defer cancel()
	leave := m.lobby.Enter(ctx, weight)
	if ctx.Err() != nil {
		leave()
		return queue.ErrStale
	}
	v.leave = leave
	return nil
}

// reportOn tells of a fault only when it has lasted, since most pass within a second.
func (m *members) reportOn(v *visit, shared, worst error) states {
	if worst == nil {
		v.failingSince = time.Time{}
	} else {
		v.failingSince = cmp.Or(v.failingSince, time.Now())
	}
	r := states{}
	for _, c := range v.clusters {
		var state decision.State
		if target := v.target(c.Name); target != nil {
			state = decision.StateOf(target, time.Now())
		}
		state.Path, state.MayRun = v.path, state.MayRun || m.home.entry(c.Name, v.name).Live()
		if fault := queue.Worst(shared, v.faults[c.Name]); fault != nil && !queue.Quiet(fault) && time.Since(v.failingSince) > time.Second {
			state.Fault = report.Shorten(v.server.Explain(fault).Error())
		}
		r[c.Name] = state
	}
	return r
}

// publish takes nil for a workspace that has gone.
func (m *members) publish(k key, next states) {
	var before any
	if next == nil {
		before, _ = m.reports.LoadAndDelete(k)
	} else {
		before, _ = m.reports.Swap(k, next)
	}
	if old, had := before.(states); !had || next == nil || !maps.Equal(old, next) {
		m.changes.Notify(struct{}{})
	}
}
