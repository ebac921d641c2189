package syncer

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// A workspace gets this many of the cluster's Events a second, after a burst.
const (
	eventRate  = 10
	eventBurst = 100
	// eventPatience is how long an Event waits for the mirror of the object that it is about.
	eventPatience = 30 * time.Second
)

// relayEvent shows one of the cluster's Events on the original or mirror of the object that it is about.
func (s *session) relayEvent(ctx context.Context, k key, m *memo) error {
	o := s.local.events.Get(s.Map(k.namespace), k.name)
	if o == nil {
		*m = memo{}
		return nil
	}
	if m.relayed == o.ResourceVersion {
		return nil
	}
	u, err := s.local.events.load(ctx, o)
	if err != nil {
		return err
	}
	var event corev1.Event
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, &event); err != nil {
		return err
	}
	subject := s.subjectOf(k.namespace, event.InvolvedObject)
	if subject == nil {
		if time.Since(o.Seen) < eventPatience {
			s.queue.AddAfter(k, max(time.Since(o.Seen), 250*time.Millisecond))
		}
		return nil
	}
	if !s.eventLimit.Allow() {
		s.queue.AddAfter(k, wait.Jitter(time.Second, 5))
		return nil
	}
	shown := &corev1.Event{
		InvolvedObject: event.InvolvedObject, Type: event.Type, Reason: event.Reason, Source: event.Source,
		Message: strings.ReplaceAll(event.Message, o.Namespace, k.namespace), Count: max(event.Count, 1),
		FirstTimestamp: event.FirstTimestamp, LastTimestamp: event.LastTimestamp,
	}
	shown.InvolvedObject.Namespace, shown.InvolvedObject.UID, shown.InvolvedObject.ResourceVersion = k.namespace, subject.UID, ""
	if event.LastTimestamp.IsZero() { // It was written through events.k8s.io.
		shown.Source.Component = event.ReportingController
		shown.FirstTimestamp, shown.LastTimestamp = event.CreationTimestamp, event.CreationTimestamp
		if series := event.Series; series != nil {
			shown.Count, shown.LastTimestamp = series.Count, metav1.Time(series.LastObservedTime)
		}
	}
	if err := s.record(ctx, shown, shown.LastTimestamp.Before(&s.began)); err != nil && !denied(err) {
		return err
	}
	m.relayed = o.ResourceVersion
	return nil
}

// subjectOf returns the upstream object that stands for one in the cluster, or nil.
func (s *session) subjectOf(namespace string, about corev1.ObjectReference) *watch.Object {
	r := s.resourceOf(&metav1.OwnerReference{APIVersion: about.APIVersion, Kind: about.Kind})
	if r == nil {
		return nil
	}
	local, upstream := r.copies.Get(s.Map(namespace), about.Name), r.originals.Get(namespace, about.Name)
	if local == nil || local.UID != about.UID || !s.standsFor(upstream, local) {
		return nil
	}
	return upstream
}
