package onboard

import (
	"context"
	"fmt"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// treeNode is a Workspace, as its parent has it.
type treeNode struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Cluster string `json:"cluster"`
		// Mount is set where the path leads to a server of its owner's choice.
		Mount *struct{} `json:"mount"`
	} `json:"spec"`
	Status struct {
		Phase string `json:"phase"`
	} `json:"status"`

	path logicalcluster.Path
}

func (w treeNode) ready() bool { return w.Status.Phase == "Ready" && w.DeletionTimestamp == nil }

// tree reads the workspaces of one kcp, over one connection.
type tree struct {
	// server has no workspace in its URL.
	server  rest.Interface
	explain func(error) error
}

// walk visits all that lie below a path, parents first, but for mounts. One whose children cannot be listed costs only those.
// It lists at an address, which below the top is a logical cluster's name: a tenant could swap a mount in at the path.
func (t tree) walk(ctx context.Context, parent, address logicalcluster.Path, visit func(treeNode), fail func(error)) error {
	children, err := t.children(ctx, parent, address)
	for _, w := range children {
		if w.Spec.Mount != nil || w.Spec.Cluster != "" && !connect.IsLogicalCluster(w.Spec.Cluster) {
			continue
		}
		if visit(w); w.Spec.Cluster == "" || !w.ready() && w.DeletionTimestamp == nil {
			continue
		}
		// A type without the tenancy API has none, and one that is being deleted may be gone.
		if err := t.walk(ctx, w.path, logicalcluster.NewPath(w.Spec.Cluster), visit, fail); err != nil && !apierrors.IsNotFound(err) && w.DeletionTimestamp == nil {
			fail(err)
		}
	}
	return err
}

func (t tree) children(ctx context.Context, parent, address logicalcluster.Path) ([]treeNode, error) {
	var list struct{ Items []treeNode }
	if err := connect.Do(ctx, t.server.Get().AbsPath(address.RequestPath(), "/apis/tenancy.kcp.io/v1alpha1/workspaces"), &list); err != nil {
		return nil, fmt.Errorf("listing the workspaces in %s: %w", parent, t.explain(err))
	}
	for i := range list.Items {
		list.Items[i].path = parent.Join(list.Items[i].Name)
	}
	return list.Items, nil
}

func newTree(kcp *connect.Server) (tree, error) {
	config := dynamic.ConfigFor(kcp.Config)
	config.Host, _, _ = strings.Cut(config.Host, "/clusters/")
	client, err := rest.UnversionedRESTClientForConfigAndClient(config, kcp.HTTP)
	return tree{client, kcp.Explain}, err
}
