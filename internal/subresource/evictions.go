package subresource

import (
	"net/http"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// evictions leaves the decision to the cluster's disruption budgets.
type evictions struct {
	pods    pods
	cluster cluster
}

func (h evictions) serve(w http.ResponseWriter, r *http.Request) error {
	var asked metav1.DeleteOptions
	if err := tunnel.Question(w, r, &asked); err != nil {
		return err
	}
	p, err := h.pods.find(r.Context(), tunnel.PodRequestOf(r))
	if err != nil {
		return err
	}
	err = h.cluster.write(r.Context(), h.cluster.REST.Post().SetHeader("Content-Type", runtime.ContentTypeJSON), p, tunnel.Eviction, policyv1.Eviction{
		TypeMeta: metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "Eviction"}, ObjectMeta: metav1.ObjectMeta{Name: p.Name},
		DeleteOptions: &metav1.DeleteOptions{GracePeriodSeconds: asked.GracePeriodSeconds, DryRun: asked.DryRun, Preconditions: metav1.NewUIDPreconditions(string(p.UID))},
	})
	if err != nil || len(asked.DryRun) > 0 || workspace.MirrorOf(p.upstream) != nil {
		return err
	}
	// A mirror goes with its child. An original that the agent may not delete stays, and shows that it has failed.
	if err := p.Resource.Upstream.Delete(r.Context(), p.upstream, metav1.DeletePropagationBackground); err != nil {
		klog.FromContext(r.Context()).Info("The original of an evicted Pod stays", "pod", klog.KRef(p.upstream.Namespace, p.Name), "because", err)
	}
	return nil
}
