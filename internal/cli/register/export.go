package register

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const bindPatience = time.Minute

// errPublished is the refusal to bind a workspace that is in use.
var errPublished = errors.New("an agent has published CRDs in it, and their objects cannot move to an export: leave --export out")

// Export names an APIExport, as in root:apis:workloads. The empty one is none.
type Export string

func (e Export) split() (path, name string) {
	parent, name := logicalcluster.NewPath(string(e)).Split()
	return parent.String(), name
}

func (e Export) validate() error {
	if path, _ := e.split(); e != "" && (path == "" || !logicalcluster.NewPath(string(e)).IsValid()) {
		return fmt.Errorf("--export %q: write it as WORKSPACE:NAME, such as root:apis:workloads", e)
	}
	return nil
}

// find returns the workspace's binding of it, or nil.
func (e Export) find(ctx context.Context, server *connect.Server) (*apibinding.Binding, error) {
	all, err := apibinding.List(ctx, server.REST)
	path, name := e.split()
	if i := slices.IndexFunc(all, func(b apibinding.Binding) bool {
		return b.Spec.Reference.Export.Name == name && (b.Spec.Reference.Export.Path == path || b.Status.ExportCluster == path)
	}); i >= 0 {
		return &all[i], nil
	}
	return nil, err
}

// check returns nil if a workspace has the export, or can get it.
func (e Export) check(ctx context.Context, server *connect.Server) error {
	if e == "" {
		return nil
	}
	if binding, err := e.find(ctx, server); binding != nil || err != nil {
		return server.Explain(err)
	}
	crds, err := server.Metadata.Resource(workspace.CRDs).List(ctx, metav1.ListOptions{})
	if err == nil && slices.ContainsFunc(crds.Items, func(crd metav1.PartialObjectMetadata) bool { return crd.Annotations[api.AnnotationPublished] != "" }) {
		return errPublished
	}
	return server.Explain(err)
}

// bind returns once a workspace has it. The binding has no owner, since deleting it would delete all objects of its kinds.
func (e Export) bind(ctx context.Context, server *connect.Server) error {
	if e == "" {
		return nil
	}
	binding, err := e.find(ctx, server)
	if err == nil && binding == nil {
		path, name := e.split()
		u := &unstructured.Unstructured{}
		u.SetGroupVersionKind(apibinding.GroupVersion.WithKind("APIBinding"))
		u.SetName(api.ReservedPrefix + name)
		_ = unstructured.SetNestedStringMap(u.Object, map[string]string{"path": path, "name": name}, "spec", "reference", "export") // It has no spec yet.
		_, err = server.Dynamic.Resource(apibinding.GroupVersion.WithResource("apibindings")).Create(ctx, u, metav1.CreateOptions{FieldManager: api.FieldManager})
	}
	if err != nil {
		return fmt.Errorf("binding the export %s, which must exist: %w", e, err)
	}
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, bindPatience, true, func(context.Context) (_ bool, err error) {
		binding, err = e.find(ctx, server)
		return binding != nil && binding.Status.Phase == "Bound", err
	})
	if wait.Interrupted(err) && binding != nil {
		return fmt.Errorf("the APIBinding %s is not bound after %s: %s", binding.Metadata.Name, bindPatience, binding.Trouble())
	}
	return err
}
