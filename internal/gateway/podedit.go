package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/rules/decode"
)

// showLag is how long an answer waits for the agent to show an edit upstream.
const showLag = 5 * time.Second

// podEdits serves a subresource by which one part of a running Pod is changed. The caller edits the Pod that upstream
// shows, and the agent gets the difference in that part.
type podEdits struct {
	locator
	subresource string
	// part returns a spec with nothing else. It refuses what the difference would hide from the cluster.
	part func(before, after corev1.PodSpec) (corev1.PodSpec, *field.Error)
}

func ephemeralContainers(before, after corev1.PodSpec) (corev1.PodSpec, *field.Error) {
	for _, old := range before.EphemeralContainers {
		if !slices.ContainsFunc(after.EphemeralContainers, func(c corev1.EphemeralContainer) bool { return equality.Semantic.DeepEqual(c, old) }) {
			return after, field.Forbidden(field.NewPath("spec", "ephemeralContainers"), fmt.Sprintf("existing ephemeral containers %q may not be changed or removed", old.Name))
		}
	}
	return corev1.PodSpec{EphemeralContainers: after.EphemeralContainers}, nil
}

func containerSizes(before, after corev1.PodSpec) (corev1.PodSpec, *field.Error) {
	sizes := func(containers []corev1.Container) (sized []corev1.Container) {
		for _, c := range containers {
			sized = append(sized, corev1.Container{Name: c.Name, Resources: c.Resources, ResizePolicy: c.ResizePolicy})
		}
		return sized
	}
	sameName := func(a, b corev1.Container) bool { return a.Name == b.Name }
	if !slices.EqualFunc(before.Containers, after.Containers, sameName) || !slices.EqualFunc(before.InitContainers, after.InitContainers, sameName) {
		return after, field.Forbidden(field.NewPath("spec", "containers"), "containers may not be added, removed, renamed or reordered on resize")
	}
	return corev1.PodSpec{Containers: sizes(after.Containers), InitContainers: sizes(after.InitContainers), Resources: after.Resources}, nil
}

func (h podEdits) takes(r *http.Request, a address) bool {
	return a.isCore("pods", h.subresource) && r.Method != http.MethodPost && r.Method != http.MethodDelete
}

func (h podEdits) serve(w http.ResponseWriter, r *http.Request, a address) error {
	if verbOf(r) == "get" {
		pod, err := h.authorize(r, a, "get", a.name)
		if err == nil {
			tunnel.Answer(w, http.StatusOK, pod.content)
		}
		return err
	}
	pod, err := h.locate(r, a, verbOf(r), a.name)
	if err != nil {
		return err
	}
	defer pod.release()
	edited, err := editedPod(w, r, pod.content)
	if err != nil {
		return err
	} else if cmp.Or(edited.ResourceVersion, pod.ResourceVersion) != pod.ResourceVersion || cmp.Or(edited.UID, pod.UID) != pod.UID {
		return apierrors.NewConflict(corev1.Resource("pods"), a.name, errors.New("it has been modified; apply your changes to the latest version"))
	}
	patch, err := h.difference(pod.content, edited)
	if err != nil {
		return err
	}
	if err := pod.tunnel.Ask(r.Context(), http.MethodPatch, pod.url(h.subresource, r.URL.RawQuery), patch, nil); err != nil {
		return err
	}
	if generation := pod.Generation; !r.URL.Query().Has("dryRun") && wait.PollUntilContextTimeout(r.Context(), 20*time.Millisecond, showLag, true,
		func(ctx context.Context) (bool, error) {
			err := pod.read(ctx, a, a.name)
			return pod.Generation > generation || string(patch) == "{}", err
		}) == nil {
		tunnel.Answer(w, http.StatusOK, pod.content)
	} else {
		tunnel.Answer(w, http.StatusOK, edited)
	}
	return nil
}

// difference returns a strategic merge patch.
func (h podEdits) difference(current []byte, edited *corev1.Pod) (json.RawMessage, error) {
	pod, err := decode.JSON[corev1.Pod](current)
	if err != nil {
		return nil, err
	}
	before, _ := h.part(pod.Spec, pod.Spec)
	after, forbidden := h.part(pod.Spec, edited.Spec)
	if forbidden != nil {
		return nil, apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, pod.Name, field.ErrorList{forbidden})
	}
	from, fromErr := json.Marshal(corev1.Pod{Spec: before})
	to, toErr := json.Marshal(corev1.Pod{Spec: after})
	patch, err := strategicpatch.CreateTwoWayMergePatch(from, to, pod)
	return patch, errors.Join(fromErr, toErr, err)
}

// editedPod returns the Pod that a request puts in place of the current one, or makes of it.
func editedPod(w http.ResponseWriter, r *http.Request, current []byte) (*corev1.Pod, error) {
	edited := &corev1.Pod{}
	if r.Method == http.MethodPut {
		edited, err := readObject(w, r, edited)
		edited.APIVersion, edited.Kind = "v1", "Pod"
		return edited, err
	}
	patch, err := readBody(w, r)
	if err != nil {
		return nil, err
	}
	patched, err := applyPatch(patchTypeOf(r), current, patch, edited)
	if err == nil {
		edited, err = decode.JSON[corev1.Pod](patched)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest("the patch cannot be applied: " + err.Error())
	}
	return edited, nil
}
