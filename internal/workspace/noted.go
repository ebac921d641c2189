package workspace

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// Noted returns a cache that all workspaces share, and that keeps of each object only what note returns. Each purpose
// has its own. Without scopes it has all objects of the resource, or none if the agent may not look beyond its own namespaces.
func (c *Caches) Noted(ctx context.Context, purpose string, resource schema.GroupVersionResource, note func(*watch.Object) []string, scopes ...watch.Scope) apply.Client {
	if len(scopes) == 0 && c.Options.ExistingNamespaces {
		scopes = []watch.Scope{}
	}
	return c.use(ctx, cacheID{resource: resource, origin: purpose, whole: true}, watch.Config{Note: note, Trim: (*watch.Object).Metadata, Scopes: scopes})
}
