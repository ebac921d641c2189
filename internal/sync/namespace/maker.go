package namespace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Object is one that the operator wants in each of a workspace's namespaces, such as a ResourceQuota.
type Object struct {
	Manifest *unstructured.Unstructured
	Cluster  workspace.View
}

// ObjectsOf starts the caches of the operator's objects. It fails if the cluster lacks one of their kinds, since no workload may
// run without the operator's limits.
func ObjectsOf(ctx context.Context, views *workspace.Views, served *catalog.Catalog) (objects []Object, _ error) {
	for _, manifest := range views.Translator.NamespaceObjects {
		resource, err := resources.Of(served.Resolve, manifest)
		if err != nil {
			return nil, fmt.Errorf("cluster: the objects in the workspace's settings: %w", err)
		}
		objects = append(objects, Object{Manifest: manifest, Cluster: views.Cluster.View(ctx, resource)})
	}
	return objects, nil
}

// maker gets a namespace ready for copies.
type maker struct {
	namespaces workspace.View
	translator *translate.Translator
	applier    *workspace.Applier
	objects    []Object
	limit      int
	operators  bool
	// counting is held from counting the namespaces until a new one has been made.
	counting sync.Mutex
}

// ready reports whether a namespace is there, with the operator's objects.
func (m *maker) ready(name string) bool {
	return m.applier.HasNamespace(name) && !slices.ContainsFunc(m.objects, func(o Object) bool { return o.Cluster.Get(name, o.Manifest.GetName()) == nil })
}

// obstacle says why a namespace that the cluster lacks cannot be made, or returns nil.
func (m *maker) obstacle(name string) error {
	switch {
	case m.operators && !m.applier.HasNamespace(name):
		return queue.Problemf(api.ReasonWaiting, "the cluster has no namespace %s: its operator must make it", m.translator.Map(name))
	case m.operators || m.limit == 0 || m.namespaces.Labelled(m.namespaces.Get("", name)):
		return nil
	}
	return m.checkLimit()
}

// checkLimit counts a namespace that is being deleted until it is gone.
func (m *maker) checkLimit() error {
	if len(slices.DeleteFunc(m.namespaces.All(), func(o *watch.Object) bool { return !m.namespaces.Labelled(o) })) >= m.limit {
		return queue.Problemf(api.ReasonLimit, "the workspace has all %d namespaces that the cluster's operator allows it: free one, or ask for a higher maxNamespaces", m.limit)
	}
	return nil
}

func (m *maker) sync(ctx context.Context, original *watch.Object, memo *Memo) error {
	if !m.operators {
		if err := m.applyNamespace(ctx, original, memo); err != nil {
			return err
		}
	} else if err := m.obstacle(original.Name); err != nil {
		return err
	}
	for _, o := range m.objects {
		if err := m.applyObject(ctx, original.Name, o); err != nil {
			return fmt.Errorf("the operator's %s %s: %w", o.Manifest.GetKind(), o.Manifest.GetName(), err)
		}
	}
	return nil
}

func (m *maker) applyNamespace(ctx context.Context, original *watch.Object, memo *Memo) error {
	have, err := m.namespaces.LoadOwn(ctx, "", original.Name)
	switch mapped := m.translator.Map(original.Name); {
	case err != nil:
		return err
	case have == nil && m.limit > 0:
		m.counting.Lock()
		defer m.counting.Unlock()
		if err := m.checkLimit(); err != nil {
			return err
		}
	case have == nil:
	case have.Deleting:
		return queue.Problemf(api.ReasonWaiting, "the cluster is still deleting the namespace %s, which will then be made anew", mapped)
	default:
		if other := have.Content.GetAnnotations()[api.AnnotationUpstreamNamespace]; other != "" && m.translator.Map(other) == mapped && other != original.Name {
			return queue.Problemf(api.ReasonNameTaken, "the cluster's namespace %s stands for %s already: choose another name", mapped, other)
		}
	}
	want := m.translator.Namespace(original.Decode())
	if have, err = m.applier.Apply(ctx, m.namespaces, want, have, workspace.Compare(have, want), memo); err == nil && workspace.RetainedIn(have.Object) != "" {
		_, err = m.namespaces.Annotate(ctx, have.Object, api.AnnotationRetained, "")
	}
	return err
}

// applyObject writes over whatever has the name. The cluster makes the default ServiceAccount too, and a
// workspace must not be able to get in first.
func (m *maker) applyObject(ctx context.Context, namespace string, o Object) error {
	have, err := o.Cluster.LoadOwn(ctx, namespace, o.Manifest.GetName())
	if err = cmp.Or(err, o.Cluster.Listed(namespace)); err != nil {
		return err
	}
	want := m.translator.Own(o.Manifest.GetAPIVersion(), o.Manifest.GetKind(), namespace, o.Manifest.GetName(), o.Manifest.DeepCopy().Object)
	if workspace.Compare(have, want) != (workspace.Difference{}) {
		_, err = o.Cluster.Overwrite(ctx, want.Object)
	}
	return workspace.Refusal(want.Object, err)
}
