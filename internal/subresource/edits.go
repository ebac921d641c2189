package subresource

import (
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// edits changes running Pods. The cluster takes only a subresource's own part of a patch.
type edits struct {
	pods    pods
	cluster cluster
}

func (h edits) addContainers(w http.ResponseWriter, r *http.Request) error {
	var added corev1.Pod
	if err := tunnel.Question(w, r, &added); err != nil {
		return err
	}
	patch, err := translate.EphemeralPatch(added.Spec.EphemeralContainers)
	if err == nil && patch != nil {
		err = h.checkNamed(tunnel.PodRequestOf(r).Namespace, translate.EphemeralReferences(patch))
	}
	if err != nil {
		return tunnel.Refusal(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, err.Error())
	}
	_, err = h.patch(r, patch)
	return err
}

// checkNamed refuses a container that would wait for ever: it cannot bring a Secret or ConfigMap to the cluster.
func (h edits) checkNamed(namespace string, refs []podspec.Reference) error {
	for _, ref := range refs {
		r := h.pods.resources.Get(ref.Resource)
		if r != nil && r.Upstream.Get(namespace, ref.Name) != nil && r.Cluster.Get(namespace, ref.Name) == nil {
			return fmt.Errorf("spec.ephemeralContainers: %s/%s is not in the cluster, since no workload names it: give it the label %s=%s first",
				ref.Resource, ref.Name, api.LabelTarget, h.pods.target)
		}
	}
	return nil
}

// resize also writes to an original, which would not show the change by itself.
func (h edits) resize(w http.ResponseWriter, r *http.Request) error {
	patch := map[string]any{}
	if err := tunnel.Question(w, r, &patch); err != nil {
		return err
	}
	p, err := h.patch(r, patch)
	if err != nil || r.URL.Query().Has("dryRun") || workspace.MirrorOf(p.upstream) != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		latest, err := p.Resource.Upstream.Fetch(r.Context(), p.upstream.Namespace, p.Name)
		if latest == nil || latest.UID != p.upstream.UID {
			return err
		}
		original := &apply.Object{Object: latest, Content: latest.Decode()}
		resized, err := translate.Resized(original.Content, patch)
		if err == nil {
			_, err = p.Resource.Upstream.Update(r.Context(), original, resized)
		}
		return err
	})
}

func (h edits) patch(r *http.Request, patch map[string]any) (pod, error) {
	asked := tunnel.PodRequestOf(r)
	p, err := h.pods.find(r.Context(), asked)
	if err != nil {
		return p, err
	}
	request := h.cluster.REST.Patch(types.StrategicMergePatchType).Param("fieldManager", api.FieldManager+"-"+asked.Subresource)
	if r.URL.Query().Has("dryRun") {
		request.Param("dryRun", metav1.DryRunAll)
	}
	body := map[string]any{"metadata": map[string]any{"uid": p.UID}}
	if spec := patch["spec"]; spec != nil {
		body["spec"] = spec
	}
	return p, h.cluster.write(r.Context(), request, p, asked.Subresource, body)
}
