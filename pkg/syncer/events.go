package syncer

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

// warn puts a Warning Event on a key's original, if it has one.
func (s *session) warn(ctx context.Context, k key, reason, message string) error {
	about := corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Namespace: k.namespace, Name: k.name}
	originals := s.upstream.namespaces
	if r := s.resource(k.resource); r != nil {
		about.APIVersion, about.Kind, originals = r.served.GroupVersion().String(), r.served.Kind, r.originals
	} else if w, found := s.upstream.webhooks[k.resource]; found {
		about.APIVersion, about.Kind, originals = w.apiVersion, w.kind, w.side
	} else if k.resource != kinds.Namespaces {
		return nil
	}
	original := originals.Get(k.namespace, k.name)
	if original == nil {
		return nil
	}
	about.UID = original.UID
	return s.record(ctx, &corev1.Event{
		InvolvedObject: about, Type: corev1.EventTypeWarning, Reason: reason, Message: "Cluster " + s.Target + ": " + message,
		Source: corev1.EventSource{Component: api.FieldManager, Host: s.Target}, Count: 1,
		FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
	}, false)
}

// record writes an Event upstream. Its name follows from its content, so a repeat only moves its time on.
// One that is old may have been written before a restart, and is looked for first.
func (s *session) record(ctx context.Context, event *corev1.Event, old bool) error {
	about := event.InvolvedObject
	event.APIVersion, event.Kind, event.Namespace = "v1", "Event", about.Namespace
	if event.Namespace == "" {
		event.Namespace = metav1.NamespaceDefault
	}
	event.Name = strings.ToLower(origin.Fit(about.Name, 200)) + "." + origin.Digest(string(about.UID), event.Reason, event.Message)
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(event)
	if err != nil {
		return err
	}
	client := s.server.Dynamic.Resource(events).Namespace(event.Namespace)
	if old {
		if found, err := client.Get(ctx, event.Name, metav1.GetOptions{}); err == nil {
			if count, _ := found.Object["count"].(int64); count >= int64(event.Count) {
				return nil
			}
		}
	}
	_, err = client.Create(ctx, &unstructured.Unstructured{Object: content}, metav1.CreateOptions{FieldManager: api.FieldManager})
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	patch, err := json.Marshal(map[string]any{"lastTimestamp": event.LastTimestamp, "count": event.Count})
	if err == nil {
		_, err = client.Patch(ctx, event.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: api.FieldManager})
	}
	return err
}
