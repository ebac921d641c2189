package webhook

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// Family is a configuration and its twins, and the means to write them.
type Family struct {
	webhook.Family
	client apply.Client
}

// ReadFamily picks that of one original from the configurations of a kind.
func ReadFamily(client apply.Client, all []*watch.Object, original, target string) (Family, error) {
	var related []*webhook.Configuration
	for _, o := range all {
		if webhook.OriginalName(o.Name) != original {
			continue
		}
		related = append(related, &webhook.Configuration{})
		if err := o.Into(related[len(related)-1]); err != nil {
			return Family{}, fmt.Errorf("%s is malformed: %w", o.Name, err)
		}
	}
	return Family{webhook.FamilyOf(original, target, related), client}, nil
}

// Write leaves the target's twin with exactly these hooks, and the original with the mutes that go with that.
func (f Family) Write(ctx context.Context, hooks []webhook.Hook) error {
	plan := f.Plan(hooks)
	original, err := apply.Patch(ctx, f.client, stateOf(f.Original), plan.Unmute)
	if err != nil {
		return err
	}
	if err := keep(ctx, f.client, f.Twin, plan.Twin); err != nil {
		return err
	}
	_, err = apply.Patch(ctx, f.client, original, plan.Mute)
	return err
}

// StandIn makes the twin take a user for the target's agent.
func (f Family) StandIn(ctx context.Context, user string) error {
	if f.Twin == nil {
		return nil
	}
	_, err := apply.Patch(ctx, f.client, stateOf(f.Twin), webhook.StandIn(f.Twin, user))
	return err
}

// keep creates, changes or deletes a configuration of the target's. Nil stands for none.
func keep(ctx context.Context, client apply.Client, have, want *webhook.Configuration) error {
	switch {
	case have == nil && want == nil:
		return nil
	case want == nil:
		return client.Delete(ctx, stateOf(have), metav1.DeletePropagationBackground)
	case have != nil:
		_, err := apply.Patch(ctx, client, stateOf(have), webhook.Difference(have, want))
		return err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(want)
	if err != nil {
		return err
	}
	if _, err = client.Create(ctx, &unstructured.Unstructured{Object: content}); apierrors.IsAlreadyExists(err) {
		return queue.Problemf(api.ReasonNameTaken, "the workspace has a %s %s that this agent did not make: delete it", want.Kind, want.Name)
	}
	return err
}

// stateOf returns what a write names as its condition.
func stateOf(c *webhook.Configuration) *watch.Object {
	if c == nil {
		return nil
	}
	return &watch.Object{Name: c.Name, UID: c.UID, ResourceVersion: c.ResourceVersion}
}
