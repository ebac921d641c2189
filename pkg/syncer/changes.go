package syncer

import (
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

// This file turns the events of both sides into keys on the queue.

func (s *session) originalChanged(r *resource, before, after *watch.Object) {
	o := latest(before, after)
	k := key{r.name, o.Namespace, o.Name}
	s.settled.changed(k)
	// Those who need an object care whether it is there, and for a claim also who has it.
	if r.Role == kinds.Claim || api.Reserved(o.Name) || r.Role == kinds.Workload && (before == nil || after == nil || !sameStanding(before, after)) {
		s.enqueueUsers(k)
	}
	for _, state := range []*watch.Object{before, after} {
		if state != nil && (before == nil || after == nil || !sameClaims(before, after)) {
			for _, claim := range state.Claims {
				s.queue.Add(key{kinds.Claims, o.Namespace, claim})
			}
		}
	}
	s.wakeLingering(o.Namespace)
}

func sameStanding(a, b *watch.Object) bool {
	return a.UID == b.UID && a.Deleting == b.Deleting && slices.Equal(a.Finalizers, b.Finalizers)
}

func sameClaims(a, b *watch.Object) bool {
	return slices.Equal(a.Claims, b.Claims) && targetOf(a) == targetOf(b) && a.Deleting == b.Deleting
}

func (s *session) accountChanged(before, after *watch.Object) {
	o := latest(before, after)
	s.enqueueUsers(key{kinds.ServiceAccounts, o.Namespace, o.Name})
}

func (s *session) namespaceChanged(before, after *watch.Object) {
	o := latest(before, after)
	if o.Name == metav1.NamespaceDefault && (after == nil || after.UID != s.id.defaultNamespace) {
		s.end(errReplaced)
	}
	if after == nil {
		s.guards.Delete(o.Name)
	}
	s.queue.Add(namespaceKey(o.Name))
	if before == nil || after == nil || targetOf(before) != targetOf(after) || before.Deleting != after.Deleting {
		for _, r := range s.allResources() {
			for _, original := range r.originals.In(o.Name) {
				s.queue.Add(key{r.name, o.Name, original.Name})
			}
		}
	}
}

func (s *session) crdChanged(before, after *watch.Object) {
	for name, w := range s.cluster.apis.all() {
		if w.err == nil && catalog.CRDName(w.api.GroupResource()) == latest(before, after).Name {
			s.queue.Add(apiKey(name))
		}
	}
}

func (s *session) clusterChanged(resource, namespace string, before, after *watch.Object) {
	o := latest(before, after)
	if resource == events.Resource && s.local.events.Store != nil {
		s.queue.Add(key{eventWork, namespace, o.Name})
		return
	}
	if resource == autoscalers.GroupResource().String() {
		s.enqueueScaled(namespace)
	}
	if resource == kinds.Namespaces || s.isFixture(resource, o.Name) {
		s.queue.Add(namespaceKey(namespace))
	}
	if r := s.resource(resource); r != nil && (o.Origin == s.Origin || r.mirrored) {
		k := key{resource, namespace, o.Name}
		s.settled.changed(k)
		if r.Role == kinds.Workload && (before == nil || after == nil) {
			s.enqueueUsers(k) // its children
		}
	}
	s.wakeLingering(namespace)
}

// enqueueScaled queues the copies whose replicas an autoscaler may have taken or given back.
func (s *session) enqueueScaled(namespace string) {
	for _, r := range s.allResources() {
		for _, o := range r.copies.In(s.Map(namespace)) {
			if o.Managers != nil && o.Managers.Scaled {
				s.queue.AddAfter(key{r.name, namespace, o.Name}, time.Second)
			}
		}
	}
}

func (s *session) upstreamListed(resource string, err error) {
	switch {
	case apierrors.IsNotFound(err) && resource != "":
		s.queue.Add(apiKey(resource))
	case err != nil && !apierrors.IsTooManyRequests(err): // The first lists of a new CRD get 429.
		s.notices.Post(s.server.Explain(err))
	}
	s.listed(resource, err)
}

// listed follows each list on either side, since passes do nothing until the caches that they ask are filled.
func (s *session) listed(resource string, err error) {
	s.lists.Add(1)
	s.report.ring()
	if err != nil {
		return
	}
	_, local := s.foundations()
	if r := s.resource(resource); r == nil || slices.ContainsFunc(local, func(c side) bool { return c.Store == r.copies.Store }) {
		s.enqueueObjects()
	} else {
		s.enqueueAll(resource)
	}
}

func (s *session) enqueueUsers(need key) {
	for _, user := range s.needs.Users(need) {
		s.queue.Add(user)
	}
}

// enqueueAll queues every object that either side has of a resource.
func (s *session) enqueueAll(resource string) {
	r := s.resource(resource)
	if r == nil {
		return
	}
	for _, o := range r.originals.All() {
		s.queue.Add(key{resource, o.Namespace, o.Name})
	}
	s.enqueueLocal(resource, r.copies)
}

func (s *session) enqueueLocal(resource string, objects side) {
	for _, mapped := range objects.Namespaces() {
		if namespace := s.upstreamNamespace(mapped); namespace != "" && s.Map(namespace) == mapped {
			for _, o := range objects.In(mapped) {
				s.queue.Add(key{resource, namespace, o.Name})
			}
		}
	}
}

func (s *session) enqueueEverything() {
	for name := range s.cluster.apis.all() {
		s.queue.Add(apiKey(name))
	}
	s.enqueueObjects()
}

func (s *session) enqueueObjects() {
	for _, o := range s.upstream.namespaces.All() {
		s.queue.Add(namespaceKey(o.Name))
	}
	for _, o := range s.local.namespaces.All() {
		if o.Origin == s.Origin {
			s.queue.Add(namespaceKey(s.upstreamNamespace(o.Name)))
		}
	}
	for _, r := range s.allResources() {
		s.enqueueAll(r.name)
	}
	if s.local.events.Store != nil {
		s.enqueueLocal(eventWork, s.local.events)
	}
	s.queue.Add(sweepKey)
}

// upstreamNamespace is the inverse of Map.
func (s *session) upstreamNamespace(mapped string) string {
	if s.Same {
		return mapped
	}
	if origin.MayBeCut(mapped) {
		for _, o := range s.upstream.namespaces.All() {
			if s.Map(o.Name) == mapped {
				return o.Name
			}
		}
	}
	// A name that was cut maps to itself again, which is all that a namespace without an original needs.
	name, _, _ := origin.Split(mapped)
	return name
}

// targetOf returns the value of an object's target label, or a value that no label can have.
func targetOf(o *watch.Object) string {
	if o == nil || o.Target == nil {
		return unlabelled
	}
	return *o.Target
}

const unlabelled = " "
