package census

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// roster follows the workspace's Roster for as long as its CRD exists. The watch has only the metadata, so a renewal costs little.
type roster struct {
	views *workspace.Views

	mu sync.Mutex
	// cache is nil while there is no CRD.
	cache *apply.Client
	stop  context.CancelFunc
	last  *reading
	// renewedAt goes by this agent's clock, unless the renewal came in a list.
	renewedAt time.Time
}

// reading is the content of one generation of the Roster.
type reading struct {
	generation string
	members    []api.Member
	fleet      decision.Fleet
	arrived    time.Time
	// adopted belongs to the source.
	adopted bool
}

var rosterCRD = api.Rosters.GroupResource().String()

func (r *roster) start(ctx context.Context, changed func()) {
	r.views.Upstream.CRDs.OnChange(ctx, func(change watch.Change) {
		if change.Latest().Name != rosterCRD || !change.CameOrWent() {
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.cache != nil {
			r.stop()
		}
		if r.cache = nil; change.After != nil {
			r.watch(ctx, changed)
		}
		changed()
	})
}

func (r *roster) watch(ctx context.Context, changed func()) {
	ctx, r.stop = context.WithCancel(ctx)
	r.cache = new(workspace.NewClient(r.views.Upstream.Server, api.Rosters, watch.Config{
		MetadataOnly: true, AlwaysList: true, Scopes: []watch.Scope{{Name: api.RosterName}},
		Note: func(o *watch.Object) []string { return []string{string(o.UID) + "/" + o.Text("metadata.generation")} },
	}))
	r.cache.OnChange(ctx, r.noteRenewal, watch.Call[watch.Change](changed))
	r.cache.OnList(ctx, watch.Call[error](changed))
	r.cache.Start(ctx)
}

func (r *roster) noteRenewal(change watch.Change) {
	before, _ := change.Before.Mark(api.AnnotationRenewed)
	after, set := change.After.Mark(api.AnnotationRenewed)
	if !set || before == after {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.renewedAt = change.After.Seen
	if written, _ := time.Parse(time.RFC3339, after); change.Listed && written.Before(r.renewedAt) { // A garbled time is very old.
		r.renewedAt = written
	}
}

func (r *roster) renewed() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.renewedAt
}

// client returns nil while there is no CRD.
func (r *roster) client() *apply.Client {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.cache
}

// absent reports whether the workspace is known to have no CRD for a Roster.
func (r *roster) absent() bool {
	crds := r.views.Upstream.CRDs
	return crds.Get("", rosterCRD) == nil && !errors.Is(crds.Err(strictly), watch.ErrNotListed)
}

// read returns nil if there is no Roster. It asks kcp for the content only if that has changed.
func (r *roster) read(ctx context.Context) (*reading, error) {
	cache := r.client()
	if cache == nil && !r.absent() {
		return nil, watch.ErrNotListed
	} else if cache == nil {
		return nil, nil
	}
	if err := cache.Err(strictly); apierrors.IsNotFound(err) {
		return nil, nil // kcp does not serve the new CRD yet.
	} else if err != nil {
		return nil, err
	}
	o := cache.Get("", api.RosterName)
	r.mu.Lock()
	last := r.last
	r.mu.Unlock()
	if o == nil {
		return nil, nil
	} else if last != nil && last.generation == o.Notes[0] {
		return last, nil
	}
	var stored api.Roster
	o, err := cache.Fetch(ctx, "", api.RosterName)
	if o == nil {
		return nil, err
	} else if err := o.Into(&stored); err != nil {
		return nil, fmt.Errorf("upstream: the Roster is malformed: delete it (%w)", err)
	}
	next := &reading{generation: o.Notes[0], members: membersOf(stored.Spec), arrived: o.Seen}
	for _, m := range next.members {
		next.fleet = append(next.fleet, decision.ClusterOf(m, m.SilentSeconds != nil))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last = next
	return next, nil
}
