package workspace

import (
	"cmp"
	"context"
	"reflect"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// WriteStatus replaces an upstream object's status at once, and returns the object as it then is. With nil, the object gets
// the first status of its kind again.
func (r *Resource) WriteStatus(ctx context.Context, upstream *apply.Object, status map[string]any) (*apply.Object, error) {
	return r.writeStatus(ctx, upstream, status, r.Status != nil || translate.HasGates(r.Kind, upstream.Content))
}

// UpdateStatus is WriteStatus for a status that keeps what others have written upstream. It fails with a conflict if the object has
// changed, unless several clusters hold it, whose agents write to it too, and nobody else has written to its status so far.
func (r *Resource) UpdateStatus(ctx context.Context, upstream *apply.Object, status map[string]any) (*apply.Object, error) {
	return r.writeStatus(ctx, upstream, status, len(api.Holders(upstream.Finalizers)) < 2 || len(upstream.OthersStatus()) > 0)
}

func (r *Resource) writeStatus(ctx context.Context, upstream *apply.Object, status map[string]any, shared bool) (*apply.Object, error) {
	if ShowsStatus(upstream, status) {
		return upstream, nil
	}
	written, err := r.Upstream.SetStatus(ctx, upstream.Object, status, apply.StatusOptions{Subresource: r.Served.UpstreamStatus, Shared: shared})
	return cmp.Or(written, upstream), err
}

// ShowsStatus reports whether an object has a status already.
func ShowsStatus(o *apply.Object, status map[string]any) bool {
	shown, _ := o.Content.Object["status"].(map[string]any)
	return len(status) == 0 && len(shown) == 0 || reflect.DeepEqual(status, shown)
}
