// Package board carries what each cluster has to say of an object to the one agent that needs to know.
//
// Each report is a ClusterReport. An agent watches its own, so that a restart writes nothing. It watches those of all clusters only
// while it reads about some object. A workspace in which nothing is shared has neither the watches nor the CRD.
package board

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Board has one workspace's reports on one topic.
type Board struct {
	// Changes hears of each original that is being read, when a report on it changes.
	Changes watch.Listeners[workspace.Ref]
	// Own has this cluster's reports.
	Own apply.Client

	views      *workspace.Views
	lifetime   context.Context
	installing *queue.Queue[struct{}, struct{}]
	label      string
	startOwn   func()

	mu sync.Mutex
	// all is nil unless some original is being read.
	all     *apply.Client
	stopAll context.CancelFunc
	reading sets.Set[workspace.Ref]
}

// New returns a Board. The label tells its reports from those on other topics, and names the cluster of each.
func New(ctx context.Context, views *workspace.Views, reporter *report.Reporter, apis workspace.Installer, label string) *Board {
	b := &Board{views: views, lifetime: ctx, label: label, reading: sets.New[workspace.Ref]()}
	b.installing = report.ChoreQueue(reporter, 1, func(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) error {
		if views.Upstream.CRDs.Get("", crdName) != nil {
			return nil // kcp is about to serve it.
		}
		return apis.InstallLate(ctx, api.ClusterReportCRD())
	})
	b.Own = b.newCache(ctx, label+"="+views.Target.Name)
	b.startOwn = sync.OnceFunc(func() { b.Own.Start(ctx) })
	views.Upstream.CRDs.OnChange(ctx, func(c watch.Change) {
		if c.After != nil && c.After.Name == crdName {
			b.startOwn()
		}
	})
	return b
}

var crdName = api.ClusterReports.GroupResource().String()

func (b *Board) newCache(ctx context.Context, selector string) apply.Client {
	cache := workspace.NewClient(b.views.Upstream.Server, api.ClusterReports, watch.Config{
		Selector: selector, Trim: func(o *watch.Object) *watch.Object { return o.Only("spec") },
	})
	b.views.Health.Follow(ctx, cache)
	cache.OnList(ctx, func(err error) {
		if apierrors.IsNotFound(err) {
			b.installing.Add(struct{}{})
		}
	})
	return cache
}

// SpecOf takes nil for an empty report.
func SpecOf(o *watch.Object) api.ClusterReportSpec {
	if o == nil {
		return api.ClusterReportSpec{}
	}
	var stored struct {
		Spec api.ClusterReportSpec `json:"spec"`
	}
	_ = o.Into(&stored) // kcp has validated it.
	return stored.Spec
}

// SubjectOf returns the object that a report is about.
func SubjectOf(o *watch.Object) workspace.Ref {
	spec := SpecOf(o)
	return workspace.Ref{Resource: spec.Resource, Namespace: spec.Namespace, Name: spec.Name}
}

// Write keeps this cluster's report of a name. It fills the subject in, and writes no report that would otherwise be empty.
func (b *Board) Write(ctx context.Context, name string, ref workspace.Ref, spec api.ClusterReportSpec) error {
	target, empty := b.views.Target.Get(), spec == api.ClusterReportSpec{}
	if !empty {
		b.startOwn()
		if err := workspace.Listed(b.Own, ""); err != nil {
			return err
		}
	}
	spec.Resource, spec.Namespace, spec.Name = ref.Resource, ref.Namespace, ref.Name
	want := &api.ClusterReport{Spec: spec}
	switch have := b.Own.Get("", name); {
	case have == nil && empty || SpecOf(have) == want.Spec:
		return nil
	case empty:
		return b.Own.Delete(ctx, have, metav1.DeletePropagationBackground)
	case have != nil:
		_, err := b.Own.Merge(ctx, have, want)
		if apierrors.IsNotFound(err) {
			return queue.ErrStale
		}
		return err
	}
	want.APIVersion, want.Kind, want.Name = api.GroupVersion.String(), "ClusterReport", name
	want.Labels, want.OwnerReferences = map[string]string{b.label: target.Name}, []metav1.OwnerReference{target.Reference()}
	if _, err := apply.CreateTyped(ctx, b.Own, want); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return queue.ErrStale
}

// OnLoss calls a function for each original whose report from this cluster has been deleted, by whomever.
func (b *Board) OnLoss(ctx context.Context, lost func(workspace.Ref)) {
	b.Own.OnChange(ctx, func(c watch.Change) {
		if c.After == nil {
			lost(SubjectOf(c.Before))
		}
	})
}

// Read returns the function that gives any cluster's report on an object, by the report's name. Changes hears of that object until Forget.
func (b *Board) Read(ref workspace.Ref) (func(name string) api.ClusterReportSpec, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reading.Insert(ref); b.all == nil {
		ctx, stop := context.WithCancel(b.lifetime)
		b.all, b.stopAll = new(b.newCache(ctx, b.label)), stop
		b.all.OnChange(ctx, b.changed)
		b.all.Start(ctx)
	}
	all := *b.all
	return func(name string) api.ClusterReportSpec { return SpecOf(all.Get("", name)) }, workspace.Listed(all, "")
}

// Forget undoes Read.
func (b *Board) Forget(ref workspace.Ref) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.reading.Delete(ref); b.all != nil && len(b.reading) == 0 {
		b.stopAll()
		b.all = nil
	}
}

func (b *Board) changed(c watch.Change) {
	ref := SubjectOf(c.Latest())
	b.mu.Lock()
	read := b.reading.Has(ref)
	b.mu.Unlock()
	if read {
		b.Changes.Notify(ref)
	}
}
