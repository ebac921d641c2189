package onboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/onboard/decision"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
)

const (
	// gatherTime lets the changes of many workspaces be reported together.
	gatherTime = 300 * time.Millisecond
	// startTime is how long a new leader lets the last status stand, for workspaces that it has yet to find or look at.
	startTime = time.Minute
)

// summary writes the status of the home's SyncTargets. Its queue has one key.
type summary struct {
	*queue.Queue[struct{}, struct{}]
	home    *home
	forest  *forest
	members *members
	exports *exports
	began   time.Time
}

func newSummary(ctx context.Context, h *home, f *forest, m *members, e *exports) *summary {
	s := &summary{home: h, forest: f, members: m, exports: e, began: time.Now()}
	s.Queue = queue.New(queue.Config[struct{}, struct{}]{Reconcile: s.reconcile, Report: func(_ struct{}, result queue.Result) {
		if result.Lasting {
			h.notices.Post(result.Err)
		}
	}})
	trigger := func() { s.AddAfter(struct{}{}, gatherTime) }
	for _, listeners := range []*watch.Listeners[struct{}]{&h.orders, &m.changes, &e.written} {
		listeners.Add(ctx, watch.Call[struct{}](trigger))
	}
	for _, cache := range []apply.Client{h.targets, h.secrets, h.reports} {
		cache.OnChange(ctx, watch.Call[watch.Change](trigger))
	}
	return s
}

func (s *summary) reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[struct{}]) (err error) {
	if err := s.home.listed(); err != nil {
		return err
	}
	turn.After(api.HeartbeatInterval) // An agent may fall silent.
	for _, c := range s.home.clusters() {
		cached := s.home.targets.Get("", c.Name)
		facts := decision.Facts{Now: time.Now(), Target: decode[api.SyncTarget](cached)}
		if facts.Target == nil || facts.Target.Generation != c.Generation {
			continue // The change is on its way.
		}
		complete := s.gather(c, &facts)
		if !complete && time.Since(s.began) < startTime {
			turn.After(time.Second)
			continue
		}
		if status := decision.Summarize(facts); !equality.Semantic.DeepEqual(status, facts.Target.Status) {
			_, failure := s.home.targets.SetStatus(ctx, cached, status, apply.StatusOptions{Subresource: true, Shared: true})
			err = queue.Worst(err, failure)
		}
	}
	return err
}

// gather fills the facts in, and reports whether each workspace that has the cluster has been found and looked at.
func (s *summary) gather(c *cluster, f *decision.Facts) (complete bool) {
	namespace := mailbox.Namespace(c.Name)
	heartbeat, _ := s.home.reports.Get(namespace, api.HeartbeatName).Mark(api.AnnotationReport)
	f.Heartbeat, f.Fault = mailbox.Heartbeat(heartbeat), c.fault
	if c.fault == nil {
		f.Fault = cmp.Or(s.forest.trouble(c.Spec.Workspaces.Under), s.exports.outcomeOf(c.export).err)
	}
	complete = !errors.Is(f.Fault, watch.ErrNotListed)

	found := sets.New[string]()
	for _, k := range s.forest.all(func(*node) bool { return true }) {
		stored, _ := s.members.reports.Load(k)
		reported, _ := stored.(states)
		state, concerned := reported[c.Name]
		if n, standing := s.forest.get(k); !concerned && stored == nil && standing.ready && s.forest.selects(c, n) {
			state, concerned, complete = decision.State{Path: k.path, MayRun: true}, true, false
		}
		if concerned {
			f.Workspaces = append(f.Workspaces, state)
			found.Insert(mailbox.SecretName(k.name))
		}
	}
	for _, o := range s.home.secrets.In(namespace) {
		if found.Has(o.Name) || !strings.HasPrefix(o.Name, mailbox.SecretName("")) {
			continue
		}
		if entry := entryIn(o); entry.Live() {
			complete = false
			f.Workspaces = append(f.Workspaces, decision.State{Path: entry.Path, Absent: true, MayRun: true, Fault: fmt.Sprintf(
				"kcp does not show this workspace, and its workloads are left alone. If it is gone for good, run: kubectl -n %s annotate secret %s %s=true",
				namespace, o.Name, api.AnnotationDeleted)})
		}
	}
	return complete
}
