package status

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/leader"
	"github.com/kcp-syncer/syncer/internal/kube/tree"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// workspaceTime keeps one that hangs from holding up the report.
	workspaceTime = 15 * time.Second
	// progressInterval is the time between two lines on a report that takes long.
	progressInterval = 2 * time.Second
)

// Fleet is the state of all workspaces below a path. Its JSON is the output of `syncer status --under PATH -o json`.
type Fleet struct {
	Under      string           `json:"under"`
	Clusters   []FleetCluster   `json:"clusters"`
	Workspaces []FleetWorkspace `json:"workspaces"`
	// Warnings concern the home, if the kubeconfig leads to one.
	Warnings []string `json:"warnings"`
}

// FleetCluster adds one cluster's workspaces up.
type FleetCluster struct {
	Name string `json:"name"`
	// State is that in the home. It is empty if the cluster has none there.
	State        string `json:"state,omitempty"`
	AgentVersion string `json:"agentVersion,omitempty"`
	Workspaces   int    `json:"workspaces"`
	Ready        int    `json:"ready"`
	NotInSync    int    `json:"notInSync"`
	Pinned       int    `json:"pinned"`
	// WouldMove and WouldStay count the Namespaces and objects that run there, by what a drain would do to them.
	WouldMove int `json:"wouldMove"`
	WouldStay int `json:"wouldStay"`
}

// FleetWorkspace is one workspace. Its lists are those of its SyncTargets, and so may be cut short.
type FleetWorkspace struct {
	Path string `json:"path"`
	// Faults say why it cannot be read, or why onboard cannot do its work there.
	Faults    []string  `json:"faults,omitempty"`
	Clusters  []Cluster `json:"clusters"`
	NotInSync []Problem `json:"notInSync,omitempty"`
	Pending   []Problem `json:"pending,omitempty"`
	Pinned    []Problem `json:"pinned,omitempty"`
	WouldMove []Problem `json:"wouldMove,omitempty"`
	WouldStay []Problem `json:"wouldStay,omitempty"`
}

// fleetSnapshot is all that a Fleet rests on. The maps are by path.
type fleetSnapshot struct {
	under   string
	targets map[string][]api.SyncTarget
	unread  map[string]error
	// home has the SyncTargets of the kubeconfig's own workspace, if that is a home. onboarding says that its Lease is held.
	home       []api.SyncTarget
	onboarding bool
}

// ReadFleet reports on the workspaces below a path. It reads only their SyncTargets, and passes over a workspace that cannot be read.
func ReadFleet(ctx context.Context, server *connect.Server, under string, progress io.Writer) (Fleet, error) {
	if path := logicalcluster.NewPath(under); !path.IsValid() || path == logicalcluster.Wildcard {
		return Fleet{}, fmt.Errorf("--under %q: give a workspace's path, such as root:teams", under)
	}
	s := fleetSnapshot{under: under, targets: map[string][]api.SyncTarget{}}
	var mu sync.Mutex
	var err error
	told := time.Now()
	s.unread, err = tree.Walk(ctx, server, under, workspaceTime, func(ctx context.Context, path string, server *connect.Server) error {
		targets, err := workspace.ListTargets(ctx, server)
		mu.Lock()
		defer mu.Unlock()
		if s.targets[path] = targets; time.Since(told) > progressInterval {
			told = time.Now()
			_, _ = fmt.Fprintf(progress, "Read %d workspaces so far.\n", len(s.targets))
		}
		return err
	})
	if err != nil {
		return Fleet{}, err
	}
	s.readHome(ctx, server)
	return s.judge(time.Now()), nil
}

// readHome takes a workspace that it cannot read for one that is no home.
func (s *fleetSnapshot) readHome(ctx context.Context, server *connect.Server) {
	targets, _ := workspace.ListTargets(ctx, server)
	s.home = slices.DeleteFunc(targets, func(t api.SyncTarget) bool { return t.Spec.Workspaces == nil })
	var lease coordinationv1.Lease
	err := connect.Do(ctx, server.REST.Get().AbsPath(catalog.VersionPath(coordinationv1.SchemeGroupVersion), "namespaces", api.OnboardName, "leases", api.OnboardName), &lease)
	s.onboarding = apierrors.IsForbidden(err) || leader.Held(&lease, time.Now())
}

func (s *fleetSnapshot) judge(now time.Time) Fleet {
	fleet := Fleet{Under: s.under, Clusters: []FleetCluster{}, Workspaces: []FleetWorkspace{}, Warnings: []string{}}
	clusters, faults := map[string]*FleetCluster{}, map[string][]string{}
	for path, err := range s.unread {
		faults[path] = []string{err.Error()}
	}
	if len(s.home) > 0 && !s.onboarding {
		fleet.Warnings = append(fleet.Warnings, "onboard is not running, so no workspace comes or goes, and the home's status is out of date.")
	}
	for _, t := range s.home {
		state := Cluster{Ready: meta.IsStatusConditionTrue(t.Status.Conditions, api.ConditionReady), Spec: t.Spec.Switches}.state()
		clusters[t.Name] = &FleetCluster{Name: t.Name, State: state, AgentVersion: t.Status.AgentVersion}
		for _, warning := range warnings(t.Status) {
			fleet.Warnings = append(fleet.Warnings, t.Name+": "+warning)
		}
		for _, f := range t.Status.Failures {
			if (f.Reason == api.ReasonCannotRegister || f.Reason == api.ReasonAbsent) && tree.Below(f.Name, s.under) {
				faults[f.Name] = append(faults[f.Name], t.Name+": "+f.Message)
			}
		}
	}
	for _, path := range sets.List(sets.KeySet(s.targets).Union(sets.KeySet(faults))) {
		w := FleetWorkspace{Path: path, Faults: faults[path], Clusters: []Cluster{}}
		for _, t := range s.targets[path] {
			clusters[t.Name] = cmp.Or(clusters[t.Name], &FleetCluster{Name: t.Name})
			w.add(t, clusters[t.Name], now)
		}
		fleet.Workspaces = append(fleet.Workspaces, w)
	}
	for _, name := range slices.Sorted(maps.Keys(clusters)) {
		fleet.Clusters = append(fleet.Clusters, *clusters[name])
	}
	return fleet
}

// add enters one SyncTarget into its workspace, and into its cluster's sums.
func (w *FleetWorkspace) add(t api.SyncTarget, sums *FleetCluster, now time.Time) {
	problems := func(failures []api.Failure) (all []Problem) {
		for _, f := range failures {
			all = append(all, Problem{Object: Object{f.Resource, f.Namespace, f.Name, t.Name}, Reason: f.Reason, Message: f.Message})
		}
		return all
	}
	c, placement := clusterOf(t, now), cmp.Or(t.Status.Placement, &api.TargetPlacement{})
	drain := cmp.Or(placement.Drain, &api.DrainForecast{})
	w.Clusters, w.NotInSync, w.Pinned = append(w.Clusters, c), append(w.NotInSync, problems(t.Status.Failures)...), append(w.Pinned, problems(placement.Pinned)...)
	w.Pending = append(w.Pending, (&snapshot{targets: []api.SyncTarget{t}}).pending()...)
	if !c.Spec.Draining { // In a drain, what stays is pinned.
		w.WouldStay = append(w.WouldStay, problems(drain.Staying)...)
	}
	w.WouldMove = append(w.WouldMove, problems(drain.Moving)...)

	sums.Workspaces++
	if c.Ready {
		sums.Ready++
	}
	sums.AgentVersion = cmp.Or(sums.AgentVersion, c.AgentVersion)
	sums.NotInSync, sums.Pinned = sums.NotInSync+c.NotInSync, sums.Pinned+len(placement.Pinned)
	sums.WouldMove, sums.WouldStay = sums.WouldMove+drain.Moves, sums.WouldStay+drain.Stays
}
