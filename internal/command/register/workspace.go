package register

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/command/install"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/controller"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

var namespaces = corev1.SchemeGroupVersion.WithResource(kinds.Namespaces)

// workspace is one workspace, as its administrator reaches it.
type workspace struct {
	install.Workspace
	source string
	server *connect.Server
	// forAgent says how the agent reaches it.
	forAgent kubeconfig.Endpoint
}

func (r *Request) findWorkspaces(ctx context.Context) ([]*workspace, error) {
	// Without the shared settings, what is left in each entry is that workspace's own.
	bare := r.Options
	bare.PodSecurityLevel, bare.WorkspaceDefaults = "", config.WorkspaceDefaults{}
	specs, err := bare.ListWorkspaces()
	if err != nil {
		return nil, err
	} else if len(specs) == 0 {
		return nil, errors.New("--from-kubeconfig names a folder with no kubeconfig in it")
	}
	var all []*workspace
	for _, spec := range specs {
		w, err := r.findWorkspace(ctx, spec)
		if err != nil {
			return nil, fmt.Errorf("workspace %s: %w", spec, err)
		}
		if i := slices.IndexFunc(all, func(other *workspace) bool { return other.Origin == w.Origin }); i >= 0 {
			return nil, fmt.Errorf("%s and %s are the same workspace: leave one out", all[i].source, w.source)
		}
		all = append(all, w)
	}
	return all, nil
}

func (r *Request) findWorkspace(ctx context.Context, spec config.Workspace) (*workspace, error) {
	server, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: spec.Kubeconfig, Context: spec.Context, Path: spec.Path})
	if err != nil {
		return nil, err
	}
	id, err := controller.Identify(ctx, server)
	if err != nil {
		return nil, server.Explain(err)
	}
	upstream := id.Upstream(server, r.SyncTargetName)
	// The agent is a Pod too, and --agent-server is to it what --workload-server is to the others.
	upstream.Server = upstream.ForPods(config.Options{WorkloadServer: r.AgentServer})
	translator, err := translate.New(r.Options, spec, upstream)
	if err != nil {
		return nil, err
	}
	w := &workspace{source: spec.String(), server: server, forAgent: upstream.Server}
	spec.Kubeconfig, spec.Context, spec.Path = "", "", ""
	w.Workspace = install.Workspace{Name: id.Name.String(), Mapper: translator.Mapper, Server: upstream.ForPods(r.Options).URL, Policy: spec}
	if r.Add && w.HasPolicy() {
		return nil, errors.New("it has settings of its own, which belong in the agent's ConfigMap: register all workspaces again without --add")
	}
	return w, w.requireNamespaces(ctx, r.Namespaces)
}

func (w *workspace) requireNamespaces(ctx context.Context, names []string) error {
	for _, name := range names {
		_, err := w.server.Metadata.Resource(namespaces).Get(ctx, name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return fmt.Errorf("upstream has no namespace %s in which to give the agent its rights: create it first", name)
		} else if err != nil {
			return w.server.Explain(err)
		}
	}
	return nil
}
