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

	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

var services = corev1.SchemeGroupVersion.WithResource("services")

// findWebhooks also names those that have no rules yet, since their controllers add some once they run.
func (w *workspace) findWebhooks(ctx context.Context) (string, error) {
	if w.upstream == nil {
		return "", errNoUpstream
	}
	var errs []error
	for _, kind := range slices.Sorted(maps.Keys(webhook.Resources)) {
		list, err := w.upstream.Dynamic.Resource(webhook.Resources[kind]).List(ctx, metav1.ListOptions{})
		if apierrors.IsForbidden(err) {
			return "", skipped("the right to list webhook configurations")
		} else if err != nil {
			return "", w.upstream.Explain(err)
		}
		for _, configuration := range list.Items {
			for _, call := range webhook.Calls(&configuration) {
				if synced, err := w.syncsService(ctx, call); err != nil {
					errs = append(errs, w.upstream.Explain(err))
				} else if synced {
					errs = append(errs, fmt.Errorf("%s %s: %w", kind, configuration.GetName(), call))
				}
			}
		}
	}
	return "none points at a synced Service", errors.Join(errs...)
}

// syncsService goes by the labels, so that it has an answer before any agent has run.
func (w *workspace) syncsService(ctx context.Context, call webhook.Call) (bool, error) {
	if !slices.Contains(w.needs.Synced, services.GroupResource()) {
		return false, nil
	}
	service, serviceErr := w.upstream.Metadata.Resource(services).Namespace(call.Namespace).Get(ctx, call.Service, metav1.GetOptions{})
	ns, nsErr := w.upstream.Metadata.Resource(namespaces).Get(ctx, call.Namespace, metav1.GetOptions{})
	if err := cmp.Or(serviceErr, nsErr); apierrors.IsNotFound(err) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return placement.LabelIn(service.Labels).Or(placement.LabelIn(ns.Labels)).Target != "", nil
}
