package syncer

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// ensureNamespace returns nil if the cluster's namespace is ready for copies. The caller has declared its
// need, so with the lock taken once, no pass that is about to remove the namespace can still be under way.
func (s *session) ensureNamespace(ctx context.Context, name string) error {
	m, unlock := s.memos.lock(namespaceKey(name))
	defer unlock()
	mapped, original := s.Map(name), s.upstream.namespaces.Get("", name)
	have := s.local.namespaces.Get("", mapped)
	switch {
	case original == nil || original.Deleting:
		return errStale
	case have != nil && have.Origin == s.Origin && have.UpstreamUID == original.UID && !have.Deleting && s.hasFixtures(name):
		return nil
	}
	return s.applyNamespace(ctx, original, m)
}

// reconcileNamespace makes, keeps or removes the cluster's namespace. A Namespace carries no finalizer: kcp
// would wait for it when it deletes a workspace, by which time the agent has lost its access.
func (s *session) reconcileNamespace(ctx context.Context, name string, m *memo, sweeping bool) error {
	k, spec := namespaceKey(name), s.target.Load().Spec
	original, have := s.upstream.namespaces.Get("", name), s.ours(s.local.namespaces, "", s.Map(name))
	wanted := original != nil && !original.Deleting && !spec.Draining &&
		(s.needs.Needed(k) || targetOf(original) == s.Target && (have.exists() || !spec.Unschedulable))
	stray := have.managers != nil && !wanted && have.GetDeletionTimestamp() == nil && !spec.Paused && !s.options.ExistingNamespaces
	s.lingering.set(k, stray || s.narrowed() && !wanted)
	if original != nil && s.narrowed() {
		if !s.complete(name) {
			s.queue.AddAfter(k, time.Second)
		} else if err := s.guardAccess(ctx, name, wanted || s.holdsAnyIn(name)); err != nil {
			return err
		}
	}
	if original != nil && original.Target == nil && !original.Deleting && spec.Default && !spec.Paused && !spec.Unschedulable {
		_, err := s.upstream.namespaces.setMetadata(ctx, original.Decode(), "labels", map[string]string{api.LabelTarget: s.Target})
		return err
	}
	if !stray {
		s.setOrphan(k, false)
		if wanted && !spec.Paused {
			return s.applyNamespace(ctx, original, m)
		}
		*m = memo{}
		return nil
	}

	linked := original != nil && upstreamUID(have.Unstructured) == string(original.UID)
	if linked && original.Deleting {
		if err := s.confirmStaying(ctx); errors.Is(err, errWorkspaceDeleting) {
			return nil
		} else if err != nil {
			return err
		}
		return s.removeNamespace(ctx, have)
	}
	if !s.complete(name) {
		s.queue.AddAfter(k, time.Second)
		return nil
	}
	vacant := s.vacant(name) && have.GetAnnotations()[api.AnnotationRetained] == ""
	s.setOrphan(k, vacant && original == nil)
	if !vacant || original == nil && !sweeping {
		return nil
	}
	return s.vacateNamespace(ctx, name, original, have)
}

func (s *session) applyNamespace(ctx context.Context, original *watch.Object, m *memo) error {
	mapped := s.Map(original.Name)
	if s.options.ExistingNamespaces {
		if ns := s.local.namespaces.Get("", mapped); ns == nil || ns.Deleting {
			return blocked(reasonWaiting, "the cluster has no namespace %s: its operator must make it", mapped)
		}
		return s.applyFixtures(ctx, original.Name)
	}
	have := s.ours(s.local.namespaces, "", mapped)
	if !have.exists() && s.spec.MaxNamespaces > 0 {
		s.admitting.Lock()
		defer s.admitting.Unlock()
		if err := s.admit(); err != nil {
			return err
		}
	}
	if have.exists() {
		if have.GetDeletionTimestamp() != nil {
			return blocked(reasonWaiting, "the cluster is still deleting the namespace %s, which will then be made anew", mapped)
		}
		if other := have.GetAnnotations()[api.AnnotationUpstreamNamespace]; other != "" && s.Map(other) == mapped && other != original.Name {
			return blocked(reasonConflict, "the cluster's namespace %s stands for %s already: choose another name", mapped, other)
		}
	}
	want := s.Namespace(original.Decode())
	if err := s.converge(ctx, s.local.namespaces, want, have, m); err != nil {
		return err
	}
	if have.exists() && have.GetAnnotations()[api.AnnotationRetained] != "" {
		if _, err := s.local.namespaces.annotate(ctx, have, api.AnnotationRetained, ""); err != nil {
			return err
		}
	}
	return s.applyFixtures(ctx, original.Name)
}

// admit refuses a namespace past the operator's limit. Those that are being deleted count until they are gone.
func (s *session) admit() error {
	count := 0
	for _, o := range s.local.namespaces.All() {
		if o.Origin == s.Origin {
			count++
		}
	}
	if limit := s.spec.MaxNamespaces; limit > 0 && count >= limit {
		return blocked(reasonLimit, "the workspace has all %d namespaces that the cluster's operator allows it: free one, or ask for a higher maxNamespaces", limit)
	}
	return nil
}

// vacant reports whether a namespace has no Pod, no copy but retained claims, and no original on its way out.
func (s *session) vacant(name string) bool {
	mapped := s.Map(name)
	return len(s.local.pods.In(mapped)) == 0 && !s.holdsAnyIn(name) && !slices.ContainsFunc(s.allResources(), func(r *resource) bool {
		return slices.ContainsFunc(r.copies.In(mapped), func(o *watch.Object) bool {
			return o.Origin == s.Origin && o.Managers != nil && r.Role != kinds.Claim && !s.isFixture(r.name, o.Name)
		})
	})
}

func (s *session) holdsAnyIn(namespace string) bool {
	return slices.ContainsFunc(s.allResources(), func(r *resource) bool { return slices.ContainsFunc(r.originals.In(namespace), s.holds) })
}

// vacateNamespace gives up a namespace that upstream no longer uses. It stays if there are claims in it.
func (s *session) vacateNamespace(ctx context.Context, name string, original *watch.Object, have live) error {
	if err := s.confirmStaying(ctx); err != nil {
		return err
	}
	if err := confirmCached(ctx, s.upstream.namespaces, "", name, original); err != nil {
		return err
	}
	anchors, anchorKey := s.resource(kinds.Secrets).originals, s.anchorKey(name)
	if anchor := anchors.Get(name, anchorKey.name); anchor != nil {
		if err := anchors.remove(ctx, name, anchor.Name, anchor.UID, metav1.DeletePropagationBackground); err != nil {
			return err
		}
	}
	hasClaims := false
	_, err := s.markClaimsIn(ctx, name, s.Target, func(*unstructured.Unstructured) bool { hasClaims = true; return true })
	switch {
	case err != nil:
		return err
	case hasClaims:
		_, err = s.local.namespaces.annotate(ctx, have, api.AnnotationRetained, s.Target)
		return err
	}
	return s.removeNamespace(ctx, have)
}

func (s *session) removeNamespace(ctx context.Context, have live) error {
	klog.FromContext(ctx).Info("Deleting a namespace", "namespace", have.GetName())
	if err := s.local.namespaces.remove(ctx, "", have.GetName(), have.GetUID(), metav1.DeletePropagationBackground); err != nil {
		return err
	}
	// The next pass that needs the namespace must know that it is going.
	_, err := s.local.namespaces.read(ctx, "", have.GetName())
	return err
}
