package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

var namespaces = corev1.SchemeGroupVersion.WithResource(kinds.Namespaces)

// upstream is one workspace, as its administrator reaches it.
type upstream struct {
	// Credential is the agent's. It has a Kubeconfig once the cluster has joined the workspace.
	install.Credential
	// source names the administrator's kubeconfig.
	source string
	server *connect.Server
	// way is how the agent reaches kcp.
	way    clientcmdapi.Cluster
	mapper origin.Mapper
	// policy has the settings that --config gives to this workspace alone. It is nil if there are none.
	policy *config.Workspace
}

// listKubeconfigs returns the administrators' kubeconfigs, each with the settings that are its workspace's own.
func (r *registrar) listKubeconfigs() ([]config.Workspace, error) {
	withoutShared := r.request.Options
	withoutShared.PodSecurityLevel, withoutShared.WorkspaceDefaults = "", config.WorkspaceDefaults{}
	specs, err := withoutShared.ListWorkspaces()
	if err == nil && len(specs) == 0 {
		err = errors.New("--from-kubeconfig names a folder with no kubeconfig in it")
	}
	return specs, err
}

// ownSettings returns what a spec says besides how to reach the workspace, or nil.
func ownSettings(spec config.Workspace) *config.Workspace {
	spec.Kubeconfig, spec.Context, spec.Path = "", "", ""
	if reflect.ValueOf(spec).IsZero() {
		return nil
	}
	return &spec
}

func (r *registrar) openWorkspace(ctx context.Context, spec config.Workspace) (*upstream, error) {
	server, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: spec.Kubeconfig, Context: spec.Context, Path: spec.Path, Patient: true})
	if err != nil {
		return nil, err
	}
	id, err := workspace.Identify(ctx, server)
	if err != nil {
		return nil, server.Explain(err)
	}
	w := &upstream{source: spec.String(), server: server, policy: ownSettings(spec)}
	policy, err := r.policyOf(w, id)
	if err != nil {
		return nil, err
	}
	translator, err := translate.New(r.agent.Options, policy, id.Upstream(server, r.agent.SyncTargetName))
	if err != nil {
		return nil, err
	}
	w.mapper = translator.Mapper
	w.Credential = install.Credential{Origin: w.mapper.Origin, LogicalCluster: id.Name.String(), RegisteredAt: baseOf(server.Config.Host)}
	served := slices.ContainsFunc(r.installed.Credentials, func(c install.Credential) bool { return c.Origin == w.Origin })
	if r.request.Add && r.installed.EarlierRelease && !served {
		return nil, fmt.Errorf("the installed agent is of an earlier release, which would give the workspace no name server: "+
			"first upgrade it, beginning with %s", api.UpgradeCommand(r.agent.SyncTargetName))
	}
	w.way, err = r.request.Route.from(direct(server), r.installed.Credentials)
	return w, err
}

// policyOf returns a workspace's own settings: those from --config, or else those that the installed agent has for it.
func (r *registrar) policyOf(w *upstream, id workspace.WorkspaceID) (config.Workspace, error) {
	if w.policy != nil && r.request.Add {
		return *w.policy, errors.New("it has settings of its own, which belong in the agent's ConfigMap: register all workspaces again without --add")
	} else if w.policy != nil {
		return *w.policy, nil
	}
	key := id.Origin(r.agent.SyncTargetName)
	for _, c := range r.installed.Credentials {
		// The operator may have given the workspace another origin.
		if c.LogicalCluster == id.Name.String() && r.agent.Policy(c.Origin).Origin != "" {
			key = c.Origin
			break
		}
	}
	policy := r.agent.Policy(key)
	if cmp.Or(policy.Origin, key) != key {
		return policy, fmt.Errorf("its settings give it the origin %s: name their kubeconfig %s, and use that origin as its key in the values",
			policy.Origin, install.WorkspaceName(policy.Origin))
	}
	return policy, nil
}

// adoptPolicies writes the settings that --config gives to single workspaces into the agent's.
func (r *registrar) adoptPolicies(workspaces []*upstream) {
	for _, w := range workspaces {
		if w.policy != nil {
			r.agent.SetPolicy(w.Origin, *w.policy)
		}
	}
}

func (w *upstream) requireNamespaces(ctx context.Context, names []string) error {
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
