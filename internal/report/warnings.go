package report

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// refresh repeats a Warning before the server forgets it, which it does after an hour.
const refresh = 30 * time.Minute

// Warnings puts an Event on each upstream object that has a failure, or else a remark.
type Warnings struct {
	*queue.Queue[workspace.Ref, struct{}]
	recorder  recorder
	failures  *Failures
	remarks   *Remarks
	resources *workspace.Resources
	others    map[string]apply.Client
	target    string
}

func newWarnings(views *workspace.Views, r *Reporter) *Warnings {
	c := &Warnings{
		recorder: newRecorder(views), failures: r.Failures, remarks: r.Remarks, resources: views.Resources,
		others: map[string]apply.Client{}, target: views.Target.Name,
	}
	c.Queue = ChoreQueue(r, workers, c.Reconcile)
	return c
}

// Cover lets the objects of a kind that does not sync get Warnings too. A feature calls it in its Setup.
func (c *Warnings) Cover(kind string, cache apply.Client) { c.others[kind] = cache }

// Reconcile writes a Warning for an object's present failure or remark, if it has one.
func (c *Warnings) Reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[struct{}]) error {
	reason, message := c.failures.Get(ref)
	if reason == "" {
		reason, message = c.remarks.Get(ref)
	}
	kind, objects, known := c.resourceOf(ref)
	if reason == "" || !known {
		return nil
	}
	o := objects.Get(ref.Namespace, ref.Name)
	if o == nil {
		return nil
	}
	turn.After(refresh)
	return c.recorder.record(ctx, &corev1.Event{
		InvolvedObject: corev1.ObjectReference{APIVersion: objects.Resource.GroupVersion().String(), Kind: kind, Namespace: o.Namespace, Name: o.Name, UID: o.UID},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: "Cluster " + c.target + ": " + message,
		Source: corev1.EventSource{Component: api.FieldManager, Host: c.target}, Count: 1, FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
	}, false)
}

func (c *Warnings) resourceOf(ref workspace.Ref) (kind string, _ apply.Client, known bool) {
	if r := c.resources.Get(ref.Resource); r != nil {
		return r.Served.Kind, r.Upstream, true
	}
	for kind, objects := range c.others {
		if objects.Resource.GroupResource().String() == ref.Resource {
			return kind, objects, true
		}
	}
	return "", apply.Client{}, false
}
