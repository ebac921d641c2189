package report

import (
	"cmp"
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Warnings and the Relay each have this many workers, so that Events take little from users' edits.
const workers = 2

// recorder names an Event by its content, so a repeat only moves its time on.
type recorder struct {
	events apply.Client
	narrow bool
}

func newRecorder(views *workspace.Views) recorder {
	return recorder{workspace.NewClient(views.Upstream.Server, workspace.Events, watch.Config{}), views.Scope.Narrow}
}

// record writes an Event. If the Event is older than the agent, record first checks whether an earlier agent has written it.
func (r recorder) record(ctx context.Context, event *corev1.Event, old bool) error {
	about := event.InvolvedObject
	event.APIVersion, event.Kind, event.Namespace = "v1", "Event", cmp.Or(about.Namespace, metav1.NamespaceDefault)
	event.Name = strings.ToLower(origin.Fit(about.Name, 200)) + "." + origin.Digest(string(about.UID), event.Reason, event.Message)
	if old {
		var written corev1.Event
		if found, _ := r.events.Fetch(ctx, event.Namespace, event.Name); found != nil && found.Into(&written) == nil && written.Count >= event.Count {
			return nil
		}
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(event)
	if err != nil {
		return err
	}
	if _, err = r.events.Create(ctx, &unstructured.Unstructured{Object: content}); apierrors.IsAlreadyExists(err) {
		_, err = r.events.Merge(ctx, &watch.Object{Namespace: event.Namespace, Name: event.Name}, map[string]any{"lastTimestamp": event.LastTimestamp, "count": event.Count})
	}
	if connect.Denied(err) && (r.narrow || !connect.Unpermitted(err)) {
		return nil // The namespace is being deleted, or narrow rights do not reach it.
	}
	return err
}
