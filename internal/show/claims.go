package show

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// claims keeps a workspace from seeing the volumes of others.
type claims struct {
	resources  *workspace.Resources
	lineage    *workspace.Lineage
	namespaces workspace.View
}

// confine returns an object's content, with upstream's claim in place of the cluster's. It returns nil for an object
// that needs a claim of this workspace, and has none.
func (c claims) confine(ctx context.Context, kind kinds.Kind, o *watch.Object) (*unstructured.Unstructured, error) {
	if kind.BoundTo == "" {
		return o.Decode(), nil
	}
	r, err := c.resources.OfKind("v1", "PersistentVolumeClaim")
	mapped := o.Text(string(kind.BoundTo) + ".namespace")
	if r == nil || !r.Cluster.Covers(mapped, "") {
		return nil, err
	}
	namespace := c.namespaces.NamespaceOf(&watch.Object{Name: mapped})
	if err := r.Listed(namespace); err != nil {
		return nil, err
	}
	claim, upstream, err := c.lineage.Own(ctx, r, namespace, o.Text(string(kind.BoundTo)+".name"))
	if claim == nil || string(claim.UID) != o.Text(string(kind.BoundTo)+".uid") {
		return nil, err
	}
	content := o.Decode()
	kind.BoundTo.Visit(content.Object, func(spec map[string]any, key string) {
		spec[key] = map[string]any{"apiVersion": "v1", "kind": r.Served.Kind, "namespace": namespace, "name": upstream.Name, "uid": string(upstream.UID)}
	})
	return content, nil
}
