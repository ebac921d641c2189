package workspace

import (
	"cmp"
	"context"
	"reflect"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// WriteStatus replaces an upstream object's status at once, and returns the object as it then is.
func (r *Resource) WriteStatus(ctx context.Context, upstream *apply.Object, status map[string]any) (*apply.Object, error) {
	if ShowsStatus(upstream, status) {
		return upstream, nil
	}
	if status == nil {
		status = map[string]any{}
	}
	written, err := r.Upstream.SetStatus(ctx, upstream.Object, status, apply.StatusOptions{
		Subresource: r.Served.UpstreamStatus, Shared: r.Status != nil || translate.HasGates(r.Kind, upstream.Content),
	})
	return cmp.Or(written, upstream), err
}

// ShowsStatus reports whether an object has a status already.
func ShowsStatus(o *apply.Object, status map[string]any) bool {
	shown, _ := o.Content.Object["status"].(map[string]any)
	return len(status) == 0 && len(shown) == 0 || reflect.DeepEqual(status, shown)
}
