package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/cli/install"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

var namespaces = corev1.SchemeGroupVersion.WithResource(kinds.Namespaces)

// registered is one workspace, as its administrator reaches it.
type registered struct {
	install.Workspace
	source string
	server *connect.Server
	// way is how the agent reaches kcp.
	way    clientcmdapi.Cluster
	export Export
	// confined says that the operator has a NetworkPolicy in its namespaces.
	confined bool
	// charted says that the chart makes its objects in the cluster.
	charted bool
}

// listSpecs returns the administrators' kubeconfigs.
func (r *Request) listSpecs() ([]config.Workspace, error) {
	// Without the shared settings, what is left in each entry is that workspace's own.
	bare := r.Options
	bare.PodSecurityLevel, bare.WorkspaceDefaults = "", config.WorkspaceDefaults{}
	specs, err := bare.ListWorkspaces()
	if err == nil && len(specs) == 0 {
		err = errors.New("--from-kubeconfig names a folder with no kubeconfig in it")
	}
	return specs, err
}

func (r *Request) findWorkspaces(ctx context.Context) ([]*registered, error) {
	specs, err := r.listSpecs()
	if err != nil {
		return nil, err
	}
	var all []*registered
	for _, spec := range specs {
		w, err := r.findWorkspace(ctx, spec)
		if err == nil {
			err = cmp.Or(w.requireNamespaces(ctx, r.Namespaces), w.export.check(ctx, w.server))
		}
		if err != nil {
			return nil, fmt.Errorf("workspace %s: %w", spec, err)
		}
		if i := slices.IndexFunc(all, func(other *registered) bool { return other.Origin == w.Origin }); i >= 0 {
			return nil, fmt.Errorf("%s and %s are the same workspace: leave one out", all[i].source, w.source)
		}
		if err := r.Route.checkProxy(w.way, direct(w.server)); err != nil {
			return nil, err
		}
		if warning := r.Route.warning(w.way, r.agent.Workspaces); warning != "" {
			r.say("Warning: %s", warning)
		}
		all = append(all, w)
	}
	return all, nil
}

func (r *Request) findWorkspace(ctx context.Context, spec config.Workspace) (*registered, error) {
	server, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: spec.Kubeconfig, Context: spec.Context, Path: spec.Path, Patient: true})
	if err != nil {
		return nil, err
	}
	id, err := workspace.Identify(ctx, server)
	if err != nil {
		return nil, server.Explain(err)
	}
	w := &registered{source: spec.String(), server: server, export: r.Export}
	w.Name, w.RegisteredAt, w.DNSImage = id.Name.String(), baseOf(server.Config.Host), r.DNSImage
	spec.Kubeconfig, spec.Context, spec.Path = "", "", ""
	w.Policy = spec
	if r.Add && w.HasPolicy() {
		return nil, errors.New("it has settings of its own, which belong in the agent's ConfigMap: register all workspaces again without --add")
	} else if !w.HasPolicy() {
		origin := r.agent.OriginOf(id, r.SyncTargetName)
		if w.Policy = r.agent.Policy(origin); cmp.Or(w.Policy.Origin, origin) != origin {
			return nil, fmt.Errorf("its settings give it the origin %s: name their kubeconfig %s, and use that origin as its key in the values",
				w.Policy.Origin, install.WorkspaceName(w.Policy.Origin))
		}
	}
	if w.way, err = r.Route.from(direct(server), r.agent.Workspaces); err != nil {
		return nil, err
	}
	translator, err := translate.New(r.Options, w.Policy, id.Upstream(server, r.SyncTargetName))
	if err != nil {
		return nil, err
	}
	w.Mapper, w.confined, w.Server = translator.Mapper, translator.Confined, cmp.Or(r.WorkloadServer, w.way.Server)
	return w, nil
}

func (w *registered) requireNamespaces(ctx context.Context, names []string) error {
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
