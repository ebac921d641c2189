package gateway

import (
	"errors"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// evictions has the cluster evict a Pod, so that its disruption budgets count.
type evictions struct{ locator }

func (evictions) takes(r *http.Request, a address) bool {
	return a.isCore("pods", tunnel.Eviction) && r.Method == http.MethodPost
}

func (h evictions) serve(w http.ResponseWriter, r *http.Request, a address) error {
	pod, err := h.locate(r, a, "create", a.name)
	if err != nil {
		return err
	}
	defer pod.release()
	eviction, err := readObject(w, r, &policyv1.Eviction{})
	if err != nil {
		return err
	} else if eviction.Name != a.name {
		return apierrors.NewBadRequest("name in URL does not match name in Eviction object")
	}
	options := ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
	if asked := ptr.Deref(options.Preconditions, metav1.Preconditions{}); ptr.Deref(asked.UID, pod.UID) != pod.UID ||
		ptr.Deref(asked.ResourceVersion, pod.ResourceVersion) != pod.ResourceVersion {
		return apierrors.NewConflict(corev1.Resource("pods"), a.name, errors.New("it does not meet the eviction's preconditions"))
	}
	if r.URL.Query().Has("dryRun") {
		options.DryRun = r.URL.Query()["dryRun"]
	}
	if err := pod.tunnel.Ask(r.Context(), http.MethodPost, pod.url(tunnel.Eviction, ""), options, nil); err != nil {
		return err
	}
	tunnel.Answer(w, http.StatusCreated, metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess, Code: http.StatusCreated,
	})
	return nil
}
