// Package reports carries what a cluster has to say of an original that runs in several to the one agent that writes its status.
//
// Each report is a ClusterReport. An agent watches its own, so that a restart writes nothing. It watches those of all clusters only
// while it speaks for some original. A workspace in which nothing is shared has neither the watches nor the CRD.
package reports

import (
	"context"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Reports are those of one workspace.
type Reports struct {
	// Changes hears of each original that is being read, when a report on it changes.
	Changes watch.Listeners[workspace.Ref]

	views      *workspace.Views
	lifetime   context.Context
	installing *queue.Queue[struct{}, struct{}]
	own        apply.Client
	startOwn   func()

	mu sync.Mutex
	// all is nil unless some original is being read.
	all     *apply.Client
	stopAll context.CancelFunc
	reading sets.Set[workspace.Ref]
}

// Setup returns the Reports of a workspace, and deletes this cluster's when their originals have left it.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, apis workspace.Installer) *Reports {
	r := &Reports{views: views, lifetime: ctx, reading: sets.New[workspace.Ref]()}
	r.installing = report.ChoreQueue(reporter, 1, func(ctx context.Context, _ struct{}, _ *queue.Turn[struct{}]) error {
		if views.Upstream.CRDs.Get("", crdName) != nil {
			return nil // kcp is about to serve it.
		}
		return apis.InstallLate(ctx, api.ClusterReportCRD())
	})
	r.own = r.newCache(ctx, api.LabelReporter+"="+views.Target.Name)
	r.startOwn = sync.OnceFunc(func() { r.own.Start(ctx) })
	views.Upstream.CRDs.OnChange(ctx, func(c watch.Change) {
		if c.After != nil && c.After.Name == crdName {
			r.startOwn()
		}
	})
	setupSweep(ctx, views, reporter, r.own)
	return r
}

var crdName = api.ClusterReports.GroupResource().String()

func (r *Reports) newCache(ctx context.Context, selector string) apply.Client {
	cache := workspace.NewClient(r.views.Upstream.Server, api.ClusterReports, watch.Config{
		Selector: selector, Trim: func(o *watch.Object) *watch.Object { return o.Only("spec") },
	})
	r.views.Health.Follow(ctx, cache)
	cache.OnList(ctx, func(err error) {
		if apierrors.IsNotFound(err) {
			r.installing.Add(struct{}{})
		}
	})
	return cache
}

// specOf takes nil for an empty report.
func specOf(o *watch.Object) api.ClusterReportSpec {
	if o == nil {
		return api.ClusterReportSpec{}
	}
	var stored struct {
		Spec api.ClusterReportSpec `json:"spec"`
	}
	_ = o.Into(&stored) // kcp has validated it.
	return stored.Spec
}

func subjectOf(o *watch.Object) workspace.Ref {
	spec := specOf(o)
	return workspace.Ref{Resource: spec.Resource, Namespace: spec.Namespace, Name: spec.Name}
}

// Write keeps this cluster's report on an original. It writes no report that would be empty.
func (r *Reports) Write(ctx context.Context, ref workspace.Ref, uid types.UID, status string, gone bool) error {
	target, empty := r.views.Target.Get(), status == "" && !gone
	if !empty {
		r.startOwn()
		if err := workspace.Listed(r.own, ""); err != nil {
			return err
		}
	}
	want := &api.ClusterReport{Spec: api.ClusterReportSpec{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name, Status: status, Gone: gone}}
	switch have := r.own.Get("", api.ClusterReportName(target.Name, uid)); {
	case have == nil && empty || specOf(have) == want.Spec:
		return nil
	case empty:
		return r.own.Delete(ctx, have, metav1.DeletePropagationBackground)
	case have != nil:
		_, err := r.own.Merge(ctx, have, want)
		if apierrors.IsNotFound(err) {
			return queue.ErrStale
		}
		return err
	}
	want.APIVersion, want.Kind, want.Name = api.GroupVersion.String(), "ClusterReport", api.ClusterReportName(target.Name, uid)
	want.Labels, want.OwnerReferences = map[string]string{api.LabelReporter: target.Name}, []metav1.OwnerReference{target.Reference()}
	if _, err := apply.CreateTyped(ctx, r.own, want); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return queue.ErrStale
}

// OnLoss calls a function for each original whose report from this cluster has been deleted, by whomever.
func (r *Reports) OnLoss(ctx context.Context, lost func(workspace.Ref)) {
	r.own.OnChange(ctx, func(c watch.Change) {
		if c.After == nil {
			lost(subjectOf(c.Before))
		}
	})
}

// Read returns the function that gives each cluster's report on an original. Changes hears of that original until Forget.
func (r *Reports) Read(ref workspace.Ref, uid types.UID) (func(cluster string) api.ClusterReportSpec, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reading.Insert(ref); r.all == nil {
		ctx, stop := context.WithCancel(r.lifetime)
		r.all, r.stopAll = new(r.newCache(ctx, "")), stop
		r.all.OnChange(ctx, r.changed)
		r.all.Start(ctx)
	}
	all := *r.all
	return func(cluster string) api.ClusterReportSpec {
		return specOf(all.Get("", api.ClusterReportName(cluster, uid)))
	}, workspace.Listed(all, "")
}

// Forget undoes Read.
func (r *Reports) Forget(ref workspace.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reading.Delete(ref); r.all != nil && len(r.reading) == 0 {
		r.stopAll()
		r.all = nil
	}
}

func (r *Reports) changed(c watch.Change) {
	ref := subjectOf(c.Latest())
	r.mu.Lock()
	read := r.reading.Has(ref)
	r.mu.Unlock()
	if read {
		r.Changes.Notify(ref)
	}
}
