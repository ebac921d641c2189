package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

var services = corev1.SchemeGroupVersion.WithResource("services")

// findWebhooks also names those that have no rules yet, since their controllers add some once they run.
func (w *checkedWorkspace) findWebhooks(ctx context.Context) (string, error) {
	if w.upstream == nil {
		return "", errNoUpstream
	}
	calls, err := w.syncedCalls(ctx)
	if apierrors.IsForbidden(err) {
		return "", skipped("the right to list webhook configurations")
	} else if err != nil {
		return "", err
	}
	if w.passesCalls && len(w.options.Namespaces) == 0 {
		return fmt.Sprintf("%d point at a synced Service, and go through the gateway", len(calls)), nil
	}
	var errs []error
	for _, call := range calls {
		errs = append(errs, fmt.Errorf("%s: %w", call.configuration, call.Unreachable()))
	}
	return "none points at a synced Service", errors.Join(errs...)
}

type syncedCall struct {
	webhook.Call
	configuration string
}

func (w *checkedWorkspace) syncedCalls(ctx context.Context) (calls []syncedCall, _ error) {
	for _, kind := range slices.Sorted(maps.Keys(webhook.Resources)) {
		all, err := workspace.NewClient(w.upstream.Server, webhook.Resources[kind], watch.Config{}).List(ctx, "", "")
		if err != nil {
			return nil, err
		}
		for _, o := range all {
			var configuration webhook.Configuration
			if err := o.Into(&configuration); err != nil {
				return nil, err
			}
			for _, call := range webhook.Calls(&configuration) {
				if synced, err := w.syncsService(ctx, call.Route.Service); err != nil {
					return nil, w.upstream.Explain(err)
				} else if synced {
					calls = append(calls, syncedCall{call, kind + " " + o.Name})
				}
			}
		}
	}
	return calls, nil
}

// syncsService goes by the labels, so that it has an answer before any agent has run.
func (w *checkedWorkspace) syncsService(ctx context.Context, name types.NamespacedName) (bool, error) {
	if !slices.Contains(w.needs.Synced, services.GroupResource()) {
		return false, nil
	}
	service, serviceErr := w.upstream.Metadata.Resource(services).Namespace(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	ns, nsErr := w.upstream.Metadata.Resource(namespaces).Get(ctx, name.Namespace, metav1.GetOptions{})
	if err := cmp.Or(serviceErr, nsErr); apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return placement.LabelIn(service).Or(placement.LabelIn(ns)).Somewhere(), nil
}
