package unregister

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/find"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	hooks "github.com/kcp-syncer/syncer/internal/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// planWebhooks takes out what the agent wrote to have kcp call them, unless a drain has. The agent's own hook on CRDs
// goes with the SyncTarget.
func (r *Request) planWebhooks(ctx context.Context) (step, error) {
	if r.Upstream == nil {
		return nil, nil
	}
	var found []find.Object
	err := r.eachFamily(ctx, func(original find.Object, _ hooks.Family) error {
		found = append(found, original)
		return nil
	})
	if err != nil {
		return nil, err
	}
	redirected, err := r.redirected(ctx)
	if found = append(found, redirected...); err != nil || len(found) == 0 && !r.registered {
		return nil, err
	}
	r.list("The webhooks of these will no longer be called in "+r.Target+", and name their Services again", found)
	return func(ctx context.Context) error {
		return retry.RetryOnConflict(retry.DefaultRetry, func() error { return r.restoreWebhooks(ctx) })
	}, nil
}

func (r *Request) restoreWebhooks(ctx context.Context) error {
	if err := r.eachFamily(ctx, func(_ find.Object, f hooks.Family) error { return f.Write(ctx, nil) }); err != nil {
		return err
	}
	redirected, err := r.redirected(ctx)
	if err != nil {
		return err
	}
	client := workspace.NewClient(r.Upstream, workspace.CRDs, watch.Config{})
	for _, named := range redirected {
		var crd webhook.CRD
		o, err := client.Fetch(ctx, "", named.Name)
		if o != nil && o.Into(&crd) == nil {
			_, err = apply.Patch(ctx, client, o, crd.Restore(r.Target))
		}
		if err != nil {
			return fmt.Errorf("restoring %s: %w", named, err)
		}
	}
	return nil
}

// standIn has the twins leave out this user's writes as they did the agent's. Their Pods cannot answer any more.
func (r *Request) standIn(ctx context.Context) error {
	return r.eachFamily(ctx, func(_ find.Object, f hooks.Family) error {
		user, err := r.Upstream.User(ctx)
		if err != nil {
			return err
		}
		return f.StandIn(ctx, user)
	})
}

// eachFamily visits those with a twin of the target's, or with a mute that has lost its twin. It finds none for a user
// who may not list them, and so could not have let an agent write any.
func (r *Request) eachFamily(ctx context.Context, visit func(original find.Object, f hooks.Family) error) error {
	for _, kind := range []string{webhook.Mutating, webhook.Validating} {
		client := workspace.NewClient(r.Upstream, webhook.Resources[kind], watch.Config{})
		all, err := client.List(ctx, "", "")
		if err != nil && !apierrors.IsForbidden(err) {
			return err
		}
		for _, o := range all {
			name := webhook.OriginalName(o.Name)
			f, err := hooks.ReadFamily(client, all, name, r.Target)
			if f.Twin != nil && f.Twin.Name == o.Name || f.Twin == nil && name == o.Name && f.Plan(nil).Unmute != nil {
				err = visit(find.Object{Resource: client.Resource, ObjectMeta: metav1.ObjectMeta{Name: name}}, f)
			}
			if err != nil {
				return fmt.Errorf("%s %s: %w", kind, o.Name, err)
			}
		}
	}
	return nil
}

func (r *Request) redirected(ctx context.Context) (found []find.Object, _ error) {
	all, err := find.All(ctx, r.Upstream, "", workspace.CRDs)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	for _, o := range all {
		if webhook.ParseConversion(o.Annotations[api.AnnotationConversion]).Target == r.Target {
			found = append(found, o)
		}
	}
	return found, err
}
