package grant

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const bindPatience = time.Minute

// ErrHasAPIs is the refusal to bind an export in a workspace that has some of its APIs already.
var ErrHasAPIs = errors.New("it has the agent's APIs already, and their objects cannot move to an export: leave --export out")

// CheckExport returns nil if the workspace has an export, or can get it. exported names the export's CRDs, as far as they are known.
func (w Workspace) CheckExport(ctx context.Context, export apibinding.Export, exported ...string) error {
	if export == "" {
		return nil
	}
	bindings, err := apibinding.List(ctx, w.REST)
	if export.Among(bindings) != nil || err != nil {
		return w.Explain(err)
	}
	crds, err := w.Metadata.Resource(workspace.CRDs).List(ctx, metav1.ListOptions{})
	if err != nil {
		return w.Explain(err)
	}
	bound := slices.ContainsFunc(bindings, func(b apibinding.Binding) bool { return b.Provides(api.SyncTargets.GroupResource()) != nil })
	if bound || slices.ContainsFunc(crds.Items, func(crd metav1.PartialObjectMetadata) bool {
		return crd.Annotations[api.AnnotationPublished] != "" || slices.Contains(exported, crd.Name)
	}) {
		return ErrHasAPIs
	}
	return nil
}

// Bind returns once the workspace has an export. The binding has no owner, since deleting it would delete all objects of its kinds.
func (w Workspace) Bind(ctx context.Context, export apibinding.Export) error {
	if export == "" {
		return nil
	}
	var binding *apibinding.Binding
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, bindPatience, true, func(context.Context) (bool, error) {
		bindings, err := apibinding.List(ctx, w.REST)
		if binding = export.Among(bindings); binding == nil && err == nil {
			err = w.createBinding(ctx, export)
		}
		return binding != nil && binding.Status.Phase == "Bound", err
	})
	if wait.Interrupted(err) && binding != nil {
		return fmt.Errorf("the APIBinding %s is not bound after %s: %s", binding.Metadata.Name, bindPatience, binding.Trouble())
	}
	return err
}

func (w Workspace) createBinding(ctx context.Context, export apibinding.Export) error {
	path, name := export.Split()
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(apibinding.GroupVersion.WithKind("APIBinding"))
	u.SetName(api.ReservedPrefix + name)
	_ = unstructured.SetNestedStringMap(u.Object, map[string]string{"path": path.String(), "name": name}, "spec", "reference", "export") // It has no spec yet.
	if _, err := w.Dynamic.Resource(apibinding.GroupVersion.WithResource("apibindings")).Create(ctx, u, metav1.CreateOptions{FieldManager: api.FieldManager}); err != nil {
		return fmt.Errorf("binding the export %s, which must exist: %w", export, err)
	}
	return nil
}
