package restore

import (
	"context"
	"encoding/json"
	"slices"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// record is the Lease that keeps a workspace's Checkpoint in the cluster. It outlasts the workspace's namespaces.
type record struct {
	leases apply.Client
	origin string
	// namespaces are the places for it, the best first. An agent that is run by hand may have no namespace of its own.
	namespaces []string
}

func newRecord(views *workspace.Views) record {
	return record{
		leases: workspace.NewClient(views.Cluster.Server, coordinationv1.SchemeGroupVersion.WithResource("leases"), watch.Config{}),
		origin: views.Translator.Origin, namespaces: slices.Compact([]string{views.Options.AgentNamespace, metav1.NamespaceSystem}),
	}
}

// read returns the zero Checkpoint if there is none that can be read. Only the first place must be permitted.
func (r record) read(ctx context.Context) (found Checkpoint, _ error) {
	for i, namespace := range r.namespaces {
		lease, err := r.leases.Fetch(ctx, namespace, api.CheckpointName(r.origin))
		if err != nil && (i == 0 || !connect.Unpermitted(err)) {
			return found, err
		}
		if lease != nil {
			_ = json.Unmarshal([]byte(lease.Decode().GetAnnotations()[api.AnnotationCheckpoint]), &found) // The next write mends it.
			break
		}
	}
	return found, nil
}

// write passes over a namespace that does not exist, and does not try it again.
func (r *record) write(ctx context.Context, checkpoint Checkpoint) error {
	text, err := json.Marshal(checkpoint)
	if err != nil {
		return err
	}
	lease := &unstructured.Unstructured{}
	lease.SetGroupVersionKind(coordinationv1.SchemeGroupVersion.WithKind("Lease"))
	lease.SetName(api.CheckpointName(r.origin))
	lease.SetLabels(map[string]string{api.LabelOrigin: r.origin})
	lease.SetAnnotations(map[string]string{api.AnnotationCheckpoint: string(text)})
	for {
		lease.SetNamespace(r.namespaces[0])
		_, err := r.leases.Overwrite(r.leases.Ungated(ctx), lease)
		if missing := apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause); !missing || len(r.namespaces) == 1 {
			return err
		}
		r.namespaces = r.namespaces[1:]
	}
}
