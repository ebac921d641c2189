package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/grant"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/tree"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// What a home gets unless the request says otherwise.
const (
	defaultExport    = "workloads"
	defaultPlacement = "default"
)

// home is the workspace in which a cluster is registered once, for all workspaces below a path.
type home struct {
	*upstream
	path string
	// target is nil until the cluster has been registered there. first says that no other cluster has been either.
	target *api.SyncTarget
	first  bool
}

// findHome looks at the kubeconfig's workspace. An upgrade needs no flag to find out that this is a home.
func (r *registrar) findHome(ctx context.Context) error {
	request := r.request
	if request.Under != "" || request.Upgrade && len(request.FromKubeconfig) == 1 {
		h, err := r.readHome(ctx)
		switch {
		case err != nil && request.Under != "":
			return err
		case err == nil && (h.target != nil || !request.Upgrade):
			r.home = h
		}
	}
	switch {
	case r.home != nil:
	case request.Upgrade && !request.namesCluster():
		return errors.New("outside a home, --upgrade reads the installed agent, and migrates what an earlier release installed: give --to-kubeconfig")
	case request.Upgrade && request.Export != "":
		return errors.New("--export is for workspaces that are empty, and --upgrade for those that are served: give one of them")
	case request.Under != "":
		return fmt.Errorf("this workspace is not the home of %s yet: leave --upgrade out", request.SyncTargetName)
	case request.Flags.Changed("selector") || request.Flags.Changed("leave-out"):
		return errors.New("--selector and --leave-out are for a home: add --under")
	}
	if r.home != nil && request.Upgrade && !request.namesCluster() && len(request.Values) == 0 && request.ConfigFile == "" {
		return errors.New("--upgrade needs the agent's settings: give --values, --config or --to-kubeconfig")
	}
	return nil
}

func (r *registrar) readHome(ctx context.Context) (*home, error) {
	request := r.request
	server, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: request.FromKubeconfig[0], Context: request.FromContext, Path: request.FromCluster, Patient: true})
	if err != nil {
		return nil, err
	}
	h := &home{upstream: &upstream{server: server, source: request.FromKubeconfig[0]}, first: true}
	if h.LogicalCluster, h.path, err = workspace.Locate(ctx, server); err != nil {
		return nil, err
	}
	if err := server.ConfirmPath(ctx, server.Path(), logicalcluster.Name(h.LogicalCluster)); err != nil {
		return nil, server.Explain(err)
	}
	targets, err := workspace.ListTargets(ctx, server)
	for _, t := range targets {
		switch {
		case t.Spec.Workspaces == nil:
			return nil, fmt.Errorf("%s cannot be a home, since the agent of its SyncTarget %s could read every cluster's credentials there: choose an empty workspace", h.path, t.Name)
		case t.Name == request.SyncTargetName:
			h.target = &t
		}
		h.first = false
	}
	return h, err
}

// refuseHome keeps an agent that may read all of a workspace's Secrets out of a home.
func (w *upstream) refuseHome(ctx context.Context) error {
	targets, err := workspace.ListTargets(ctx, w.server)
	if i := slices.IndexFunc(targets, func(t api.SyncTarget) bool { return t.Spec.Workspaces != nil }); i >= 0 {
		return fmt.Errorf("it is the home of %s, and runs no workloads: add --under, or choose another workspace", targets[i].Name)
	}
	return err
}

// homeSpec returns what the home's SyncTarget is to say. What the flags leave out stays as it is.
func (r *registrar) homeSpec(ctx context.Context, apis apis) (spec api.SyncTargetSpec, err error) {
	h, request := r.home, r.request
	w := api.Workspaces{Export: h.path + ":" + defaultExport}
	if h.target != nil {
		w, spec.Default = *h.target.Spec.Workspaces, h.target.Spec.Default
	}
	spec.Default, spec.Workspaces = spec.Default || request.Default, &w
	w.Rights, w.Gateway, w.ResumeAfterRestore = apis.needs.Declare(apis.lookup), nil, metav1.Time{} // The operator's patch owns that time.
	if r.agent.Gateway != "" {
		w.Gateway = &api.Gateway{URL: r.agent.Gateway, CA: string(r.agent.GatewayCA)}
	}
	if request.Flags.Changed("export") {
		if err := h.requireWorkspaceOf(ctx, request.Export); err != nil {
			return spec, fmt.Errorf("--export %s, whose workspace must exist: %w", request.Export, err)
		}
		w.Export = string(request.Export)
	}
	if request.Flags.Changed("selector") {
		w.Selector = request.Selector
	}
	if _, err := labels.Parse(w.Selector); err != nil {
		return spec, fmt.Errorf("--selector: %w", err)
	}
	if h.target == nil || request.Flags.Changed("leave-out") {
		w.LeaveOut = nil
		for _, name := range request.LeaveOut {
			found, err := apis.lookup(name)
			if err != nil {
				return spec, fmt.Errorf("--leave-out: %w", err)
			}
			w.LeaveOut = append(w.LeaveOut, found.GroupResource().String())
		}
	}
	if request.Under != "" {
		w.Under, err = h.resolveUnder(ctx, request.Under)
	}
	return spec, err
}

// requireWorkspaceOf takes the empty export too.
func (h *home) requireWorkspaceOf(ctx context.Context, export apibinding.Export) error {
	if export == "" {
		return nil
	}
	path, _ := export.Split()
	server, err := h.server.In(path)
	if err == nil {
		_, _, err = workspace.Locate(ctx, server)
	}
	return err
}

// resolveUnder returns the path as kcp writes it.
func (h *home) resolveUnder(ctx context.Context, under string) (string, error) {
	path := logicalcluster.NewPath(under)
	if !path.IsValid() || path == logicalcluster.Wildcard {
		return "", fmt.Errorf("--under %q: give a workspace's path, such as root:teams", under)
	}
	server, err := h.server.In(path)
	if err != nil {
		return "", err
	}
	if _, under, err = workspace.Locate(ctx, server); err != nil {
		return "", fmt.Errorf("--under %s, which must exist: %w", path, err)
	}
	if tree.Below(h.path, under) {
		return "", fmt.Errorf("the home %s lies below %s, where it would be taken for a tenant's workspace: choose a home elsewhere", h.path, under)
	}
	return under, nil
}

// joinHome registers the cluster in its home, and returns what to install in the cluster.
func (r *registrar) joinHome(ctx context.Context) (_ []byte, err error) {
	h := r.home
	if r.request.ThroughGateway != "" {
		return nil, errors.New("--through-gateway is for single workspaces: set --workload-server to the gateway's URL, and print tenants' kubeconfigs with syncer kubeconfig")
	}
	if h.way, err = r.request.Route.from(direct(h.server), r.installed.Credentials); err != nil {
		return nil, err
	}
	if err := r.checkWay(h.upstream); err != nil {
		return nil, err
	}
	apis, err := r.findAPIs(ctx)
	if err != nil {
		return nil, err
	}
	spec, err := r.homeSpec(ctx, apis)
	if err != nil {
		return nil, err
	}
	if err := r.enterHome(ctx, apis, spec); err != nil {
		return nil, fmt.Errorf("the home %s: %w", h.path, h.server.Explain(err))
	}
	if r.installed.Charted {
		return yaml.Marshal(map[string]config.ChartHome{"home": {Kubeconfig: h.Kubeconfig}})
	}
	agent, agentErr := r.agent.Objects(apis.needs)
	credential, credentialErr := r.agent.HomeObjects(h.Kubeconfig)
	if err := cmp.Or(agentErr, credentialErr); err != nil {
		return nil, err
	}
	return install.YAML(slices.Concat(agent, credential))
}

func (r *registrar) enterHome(ctx context.Context, apis apis, spec api.SyncTargetSpec) error {
	h, needs := r.home, apis.needs
	if r.request.DryRun {
		needs.Account = api.InstallName(needs.SyncTargetName) + "-UID"
		r.say("Dry run: the token is a placeholder. The home %s would get:\n  SyncTarget %s, for the workspaces below %s", h.path, needs.SyncTargetName, spec.Workspaces.Under)
		return r.describeObjects(h.upstream, grant.HomeObjects(needs))
	}
	if err := h.publish(ctx, apis); err != nil {
		return err
	}
	if h.first && !spec.Default {
		if err := r.offerPlacement(ctx); err != nil {
			return err
		}
	}
	holder, err := r.writeHome(ctx, needs, spec)
	if err != nil {
		return err
	}
	end, err := r.issueCredential(ctx, h.upstream, holder)
	if err == nil {
		r.say("Registered %s in the home %s, for the workspaces below %s. Start the agent before %s, when this credential ends.",
			needs.SyncTargetName, h.path, spec.Workspaces.Under, end)
	}
	return err
}

// writeHome writes the SyncTarget, and the agent's account with its rights in the home.
func (r *registrar) writeHome(ctx context.Context, needs rights.Needs, spec api.SyncTargetSpec) (holder grant.Holder, _ error) {
	if t := r.home.target; t != nil && t.Unregistering() {
		return holder, fmt.Errorf("%s is being unregistered: run syncer unregister %[1]s to its end first", t.Name)
	}
	target, err := r.home.applyTarget(ctx, needs, spec)
	if err != nil {
		return holder, err
	}
	if needs.Account, err = r.home.grantor().AccountOf(ctx, target); err != nil {
		return holder, err
	}
	return r.home.grantor().Keep(ctx, grant.HomeObjects(needs), target)
}

// offerPlacement gives a new home a default Placement, so that a tenant has to label nothing.
func (r *registrar) offerPlacement(ctx context.Context) error {
	placements := workspace.NewClient(r.home.server, api.Placements, watch.Config{})
	if have, err := placements.List(ctx, "", ""); len(have) > 0 || err != nil {
		return err
	}
	if _, err := apply.CreateTyped(ctx, placements, &api.Placement{
		TypeMeta:   metav1.TypeMeta{APIVersion: api.GroupVersion.String(), Kind: "Placement"},
		ObjectMeta: metav1.ObjectMeta{Name: defaultPlacement}, Spec: api.PlacementSpec{Default: true},
	}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	r.say("Created the Placement %s, which puts each Namespace without a label on one of the clusters.", defaultPlacement)
	return nil
}

// upgradeHome writes the settings from which onboard works out the agent's rights, and says what that changes.
func (r *registrar) upgradeHome(ctx context.Context, apis apis) error {
	h, name := r.home, r.agent.SyncTargetName
	spec, err := r.homeSpec(ctx, apis)
	if err != nil {
		return err
	}
	rightsOf := func(w *api.Workspaces) granted { return grantedBy(grant.Objects(rights.Declared(name, *w))) }
	changes := changesBetween(rightsOf(h.target.Spec.Workspaces), rightsOf(spec.Workspaces))
	if !r.request.DryRun {
		if err := h.publish(ctx, apis); err != nil {
			return err
		}
		if _, err := r.writeHome(ctx, apis.needs, spec); err != nil {
			return err
		}
	}
	switch {
	case len(changes) == 0:
		r.say("The settings of %s in the home %s need no other rights.", name, h.path)
	case r.request.DryRun:
		r.say("Dry run: the rights of %s would change in each workspace below %s:%s", name, spec.Workspaces.Under, changes)
	default:
		r.say("onboard will change the rights of %s in each workspace below %s:%s", name, spec.Workspaces.Under, changes)
	}
	return nil
}

// servedWithoutHome returns the agent's workspaces, but for those whose rights onboard keeps.
func (r *registrar) servedWithoutHome(ctx context.Context) ([]install.Credential, error) {
	if r.home == nil && r.installed.Home != nil {
		return nil, fmt.Errorf("the agent has a home, the logical cluster %s: give that workspace's kubeconfig as the only --from-kubeconfig", r.installed.Home.LogicalCluster)
	} else if r.home == nil {
		return r.installed.Credentials, nil
	}
	entries, err := workspace.ReadMailbox(ctx, r.home.server, r.agent.SyncTargetName)
	return slices.DeleteFunc(slices.Clone(r.installed.Credentials), func(c install.Credential) bool {
		return slices.ContainsFunc(entries, func(e *mailbox.Entry) bool { return e.LogicalCluster == c.LogicalCluster })
	}), err
}
