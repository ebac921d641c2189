// Package register adds a cluster to workspaces, or brings its rights in them up to date. In each it makes the SyncTarget
// and an account with the rights that the agent needs, and it returns what runs the agent. It only reads the cluster,
// but for one mark on what Helm has made there for a workspace.
package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/install"
	"github.com/kcp-syncer/syncer/internal/cli/installed"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// Request says which cluster joins which workspaces.
type Request struct {
	// Options are the agent's settings, but with administrators' kubeconfigs.
	config.Options
	// Flags tells which settings were given. Only those replace an installed agent's.
	Flags *pflag.FlagSet
	// Values are files of the chart's values, which then have the settings.
	Values []string
	Image  string
	// DNSImage is CoreDNS, for a workspace that has a name server to itself. If it is empty, there is none of either kind.
	DNSImage string
	// ShareNameServer gives the shared one to the workspaces that would have their own.
	ShareNameServer bool
	Route           Route
	// ThroughGateway is a file for a kubeconfig that sends users through the gateway. With it, Pods go that way too.
	ThroughGateway string
	// Export is bound in each workspace that lacks it.
	Export Export
	// Default makes the cluster take each namespace that names no target.
	Default bool
	// Add leaves out all that an installed agent has already.
	Add bool
	// Upgrade takes the workspaces that an installed agent serves, and leaves its credentials alone.
	Upgrade bool
	DryRun  bool
	// Log takes what there is to tell the user.
	Log io.Writer

	// agent is empty unless the settings are an installed one's.
	agent installed.Agent
	// mustBeInstalled keeps a workspace from coming before the agent.
	mustBeInstalled bool
}

// Run registers the cluster and returns its manifests, or values for the chart. It looks at every workspace before it
// changes any, and can be run again.
func (r *Request) Run(ctx context.Context) ([]byte, error) {
	installation, err := r.begin(ctx)
	if err != nil {
		return nil, err
	}
	find, prepare := r.findWorkspaces, r.join
	if r.Upgrade {
		find, prepare = r.findServed, r.upgrade
	}
	workspaces, err := find(ctx)
	if err != nil {
		return nil, err
	}
	apis, err := r.findAPIs(ctx)
	if err != nil {
		return nil, err
	}
	if installation.Needs, err = r.findNeeds(apis, workspaces); err != nil {
		return nil, err
	}
	ports := newDNSPorts(r)
	for _, w := range workspaces {
		if err := ports.assign(ctx, w); err != nil {
			return nil, err
		}
	}
	if r.Upgrade && r.agent.Charted {
		if err := r.keepChartedObjects(ctx); err != nil {
			return nil, err
		}
	}
	for _, w := range workspaces {
		if err := prepare(ctx, w, installation.Needs, apis); err != nil {
			return nil, fmt.Errorf("workspace %s: %w", w.source, w.server.Explain(err))
		}
		if !w.charted {
			installation.Workspaces = append(installation.Workspaces, w.Workspace)
		}
	}
	if err := r.sendUsersThroughGateway(workspaces, installation.GatewayCA); err != nil {
		return nil, err
	}
	return r.output(installation, workspaces)
}

// begin settles the settings.
func (r *Request) begin(ctx context.Context) (install.Installation, error) {
	installation, err := r.gatherSettings(ctx)
	if err != nil {
		return installation, err
	}
	r.Namespaces = slices.Compact(slices.Sorted(slices.Values(r.Namespaces)))
	return installation, cmp.Or(r.Validate(), r.validateOwn())
}

func (r *Request) validateOwn() error {
	switch {
	case r.Image == "" && !r.Add && !r.agent.Charted:
		return errors.New("the agent has no image: set --image")
	case r.Add && r.NamespaceMapping == config.MappingSame:
		return errors.New("--namespace-mapping=same serves one workspace only: drop --add")
	case len(r.Namespaces) > 0 && !r.asksCluster():
		return errors.New("with --namespaces the agent may not publish APIs, so register does: give it --to-kubeconfig to read them from")
	case slices.Contains(r.Namespaces, api.AgentsNamespace):
		return fmt.Errorf("the namespace %s holds the agents' accounts: take it out of --namespaces", api.AgentsNamespace)
	case r.Upgrade && r.Route != Route{}:
		return errors.New("--upgrade leaves the credentials as they are, with their way to kcp: to change that, use --add for each workspace")
	case r.Upgrade && r.Export != "":
		return errors.New("--export is for workspaces that are empty, and --upgrade for those that are served: give one of them")
	}
	return cmp.Or(r.Export.validate(), r.Route.validate())
}

// join makes a workspace ready for the agent, and gives it a credential.
func (r *Request) join(ctx context.Context, w *registered, needs rights.Needs, apis apis) (err error) {
	if r.DryRun {
		if w.Credential, err = w.kubeconfig(placeholderToken); err != nil {
			return err
		}
		return r.describe(ctx, w, needs)
	}
	if err := w.export.bind(ctx, w.server); err != nil {
		return err
	}
	account, err := w.prepare(ctx, needs, apis)
	if err != nil {
		return err
	}
	token, err := w.requestToken(ctx, account)
	if err != nil {
		return err
	}
	if err := (trial{target: r.SyncTargetName, token: token.Token, say: r.say}).run(ctx, w); err != nil {
		return err
	}
	r.say("Registered %s in %s, with the origin %s. Start the agent before %s, when this credential ends.",
		r.SyncTargetName, w.source, w.Origin, token.ExpirationTimestamp.UTC().Format("2006-01-02 15:04 MST"))
	w.Credential, err = w.kubeconfig(token.Token)
	return err
}

func (r *Request) describe(ctx context.Context, w *registered, needs rights.Needs) (err error) {
	if needs.Account, err = w.foreseeAccount(ctx, r.SyncTargetName); err != nil {
		return err
	}
	r.say("Dry run: the token is a placeholder. %s would get:\n  SyncTarget %s", w.source, r.SyncTargetName)
	if w.export != "" {
		r.say("  an APIBinding of %s, unless it has one", w.export)
	}
	for _, o := range install.Upstream(needs) {
		u, err := install.Unstructured(o)
		if err != nil {
			return err
		}
		r.say("  %s", title(u))
	}
	return nil
}

func (r *Request) output(installation install.Installation, workspaces []*registered) ([]byte, error) {
	switch {
	case r.Add || r.Upgrade && r.agent.Charted:
		return install.YAML(installation.WorkspaceObjects())
	case r.agent.Charted:
		return valuesOf(workspaces)
	}
	objects, err := installation.Objects()
	if err != nil {
		return nil, err
	}
	return install.YAML(objects)
}

func (r *Request) say(format string, args ...any) { _, _ = fmt.Fprintf(r.Log, format+"\n", args...) }
