package placement

import (
	"context"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/placement/decision"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// A forecast follows a change after forecastTime, or after forecastRest times as long as the last one took.
	forecastTime = 2 * time.Second
	forecastRest = 100
	// forecastListed is the length of each list in a forecast.
	forecastListed = 20
)

// forecaster works out what a drain would do, by the same decisions as a drain. It works only in a workspace from a home, whose
// operator cannot look into each of hundreds. Its queue has one key.
type forecaster struct {
	queue   *queue.Queue[struct{}, struct{}]
	units   *controller
	changed func()
	latest  atomic.Pointer[api.DrainForecast]
	took    atomic.Int64
}

func newForecaster(reporter *report.Reporter, units *controller) *forecaster {
	f := &forecaster{units: units, changed: reporter.Status.Changed}
	f.queue = report.PeriodicQueue(reporter, f.reconcile)
	return f
}

func (f *forecaster) trigger() {
	if f.units.views.Target.Get().Home != nil {
		f.queue.AddAfter(struct{}{}, max(forecastTime, forecastRest*time.Duration(f.took.Load())))
	}
}

// originalChanged passes over edits and statuses, unless they can tell of data or of a finished Job.
func (f *forecaster) originalChanged(c workspace.ResourceChange) {
	if c.CameOrWent() || c.Resource.RunOnce || c.Resource.Role == kinds.Claim ||
		workspace.LabelOf(c.Before) != workspace.LabelOf(c.After) || !slices.Equal(c.Before.Finalizers, c.After.Finalizers) {
		f.trigger()
	}
}

func (f *forecaster) reconcile(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) error {
	if f.units.views.Target.Get().Home == nil {
		return nil
	}
	began := time.Now()
	next, err := f.forecast(ctx)
	f.took.Store(int64(time.Since(began)))
	if queue.Quiet(err) {
		f.trigger()
		return nil
	} else if err != nil {
		return err
	}
	if before := f.latest.Swap(next); !reflect.DeepEqual(before, next) {
		f.changed()
	}
	return nil
}

func (f *forecaster) forecast(ctx context.Context) (*api.DrainForecast, error) {
	var moving, staying []api.Failure
	self := f.units.fleet.self()
	for _, ref := range f.candidates() {
		u, err := f.units.observe(ctx, ref, self.InDrain())
		if err != nil {
			return nil, err
		} else if u == nil || !u.facts.Unit.HeldBy(self.Name) {
			continue
		}
		pin := decision.Forecast(u.facts)
		entry := api.Failure{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name, Reason: pin.Reason, Message: report.Shorten(pin.Message)}
		if pin == (decision.Pin{}) {
			moving = append(moving, entry)
		} else {
			staying = append(staying, entry)
		}
	}
	first := func(all []api.Failure) []api.Failure {
		slices.SortFunc(all, report.CompareFailures)
		return slices.Clone(all[:min(len(all), forecastListed)])
	}
	return &api.DrainForecast{Moves: len(moving), Stays: len(staying), Moving: first(moving), Staying: first(staying)}, nil
}

// candidates returns the placed Namespaces, and the objects in this cluster that follow none.
func (f *forecaster) candidates() (refs []workspace.Ref) {
	views := f.units.views
	for _, ns := range views.Upstream.Namespaces.All() {
		if workspace.LabelOf(ns).Somewhere() {
			refs = append(refs, workspace.NamespaceRef(ns.Name))
		}
	}
	for _, r := range views.Resources.All() {
		for _, o := range r.Upstream.All() {
			if workspace.Holds(o, views.Target.Name) && (workspace.LabelOf(o).Somewhere() || r.Role == kinds.Workload && f.units.unlabelled(o)) {
				refs = append(refs, workspace.Ref{Resource: r.Name, Namespace: o.Namespace, Name: o.Name})
			}
		}
	}
	return refs
}
