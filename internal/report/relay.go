package report

import (
	"context"
	"strings"
	"time"

	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// A workspace gets this many of the cluster's Events a second, after a burst.
const (
	relayRate  = 10
	relayBurst = 100
	// patience is how long an Event waits for the mirror of the object that it is about.
	patience = 30 * time.Second
)

// Key names one of the cluster's Events.
type Key struct{ Namespace, Name string }

// Relay shows each of the cluster's Events on the original or mirror of the object that it is about. Its memo is the
// version that it has shown.
type Relay struct {
	*queue.Queue[Key, string]
	events     workspace.View
	recorder   recorder
	namespaces watch.Store
	resources  *workspace.Resources
	lineage    *workspace.Lineage
	limit      *rate.Limiter
	began      metav1.Time
}

// SetupRelay has the cluster's Events shown upstream, unless the settings leave Events out. It then returns nil.
func SetupRelay(ctx context.Context, views *workspace.Views, reporter *Reporter) *Relay {
	if !views.Resources.Wanted().RelaysEvents() {
		return nil
	}
	c := &Relay{
		recorder: newRecorder(views), events: views.Cluster.View(ctx, workspace.Events), namespaces: views.Upstream.Namespaces.Store,
		resources: views.Resources, lineage: views.Lineage, limit: rate.NewLimiter(relayRate, relayBurst), began: metav1.Now(),
	}
	c.Queue = ChoreQueue(reporter, workers, c.Reconcile)
	views.Health.Require(ctx, c.events.Client)
	c.events.OnChange(ctx, func(change workspace.Change) { c.Add(Key{change.Namespace, change.Latest().Name}) })
	return c
}

// Reconcile relays one Event.
func (c *Relay) Reconcile(ctx context.Context, key Key, turn *queue.Turn[string]) error {
	o := c.events.Get(key.Namespace, key.Name)
	if o == nil {
		turn.Memo = ""
	}
	if o == nil || c.namespaces.Get("", key.Namespace) == nil || turn.Memo == o.ResourceVersion {
		return nil
	}
	var event corev1.Event
	if whole, err := c.events.Whole(ctx, o); err != nil || whole.Into(&event) != nil {
		return err
	}
	subject, err := c.subjectOf(ctx, key.Namespace, event.InvolvedObject)
	switch age := time.Since(o.Seen); {
	case err != nil:
		return err
	case subject == nil && age < patience:
		turn.After(max(age, 250*time.Millisecond))
	case subject == nil:
	case !c.limit.Allow():
		turn.After(wait.Jitter(time.Second, 5))
	default:
		shown := translateEvent(&event, subject)
		if err = c.recorder.record(ctx, shown, shown.LastTimestamp.Before(&c.began)); err == nil {
			turn.Memo = o.ResourceVersion
		}
	}
	return err
}

// subjectOf returns the upstream object that stands for one in the cluster, or nil.
func (c *Relay) subjectOf(ctx context.Context, namespace string, about corev1.ObjectReference) (*watch.Object, error) {
	r, err := c.resources.OfKind(about.APIVersion, about.Kind)
	if r == nil {
		return nil, err
	}
	if r.Listed(namespace) != nil {
		return nil, watch.ErrNotListed
	}
	cluster, upstream, err := c.lineage.Own(ctx, r, namespace, about.Name)
	if cluster == nil || cluster.UID != about.UID {
		return nil, err
	}
	return upstream, nil
}

func translateEvent(event *corev1.Event, subject *watch.Object) *corev1.Event {
	shown := &corev1.Event{
		InvolvedObject: event.InvolvedObject, Type: event.Type, Reason: event.Reason, Source: event.Source,
		Message: strings.ReplaceAll(event.Message, event.Namespace, subject.Namespace), Count: max(event.Count, 1),
		FirstTimestamp: event.FirstTimestamp, LastTimestamp: event.LastTimestamp,
	}
	shown.InvolvedObject.Namespace, shown.InvolvedObject.UID, shown.InvolvedObject.ResourceVersion = subject.Namespace, subject.UID, ""
	if event.LastTimestamp.IsZero() { // It was written through events.k8s.io.
		shown.Source.Component = event.ReportingController
		shown.FirstTimestamp, shown.LastTimestamp = event.CreationTimestamp, event.CreationTimestamp
		if series := event.Series; series != nil {
			shown.Count, shown.LastTimestamp = series.Count, metav1.Time(series.LastObservedTime)
		}
	}
	return shown
}
