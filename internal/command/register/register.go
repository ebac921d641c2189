// Package register adds a cluster to workspaces. In each it makes the SyncTarget and an account with the rights
// that the agent needs, and it returns the manifests that run the agent. It only ever reads the cluster.
package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/command/install"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// Request says which cluster joins which workspaces.
type Request struct {
	// Options are the agent's settings, but with administrators' kubeconfigs.
	config.Options
	Image string
	// DNSImage is CoreDNS. If it is empty, no name server is installed.
	DNSImage string
	// AgentServer and AgentCAFile say how the cluster reaches kcp, if not as this machine does.
	AgentServer, AgentCAFile string
	// ThroughGateway is a file for a kubeconfig that sends users through the gateway. With it, Pods go that way too.
	ThroughGateway string
	// Default makes the cluster take each namespace that names no target.
	Default bool
	// Add leaves out all that an installed agent has already.
	Add    bool
	DryRun bool
	// Log takes what there is to tell the user.
	Log io.Writer
}

// Run registers the cluster and returns its manifests. It looks at every workspace before it changes any, and
// can be run again.
func (r *Request) Run(ctx context.Context) ([]byte, error) {
	if err := cmp.Or(r.Validate(), r.validateOwn(), r.sendPodsThroughGateway()); err != nil {
		return nil, err
	}
	r.Namespaces = slices.Compact(slices.Sorted(slices.Values(r.Namespaces)))
	agentCA, agentErr := readCA("--agent-ca-file", r.AgentCAFile)
	workloadCA, workloadErr := readCA("--workload-ca-file", r.WorkloadCAFile)
	gatewayCA, gatewayErr := readCA("--gateway-ca-file", r.GatewayCAFile)
	if err := cmp.Or(agentErr, workloadErr, gatewayErr); err != nil {
		return nil, err
	}
	workspaces, err := r.findWorkspaces(ctx)
	if err != nil {
		return nil, err
	}
	apis, err := r.findAPIs(ctx)
	if err != nil {
		return nil, err
	}
	needs, err := r.findNeeds(apis, workspaces)
	if err != nil {
		return nil, err
	}
	installation := install.Installation{Needs: needs, Image: r.Image, DNSImage: r.DNSImage, WorkloadCA: workloadCA, GatewayCA: gatewayCA}
	for _, w := range workspaces {
		token, err := r.join(ctx, w, needs, apis)
		if err != nil {
			return nil, fmt.Errorf("workspace %s: %w", w.source, w.server.Explain(err))
		}
		if w.Credential, err = r.kubeconfig(w, agentCA, token); err != nil {
			return nil, err
		}
		installation.Workspaces = append(installation.Workspaces, w.Workspace)
	}
	if err := r.sendUsersThroughGateway(workspaces, gatewayCA); err != nil {
		return nil, err
	}
	return r.manifests(installation)
}

func (r *Request) validateOwn() error {
	switch {
	case r.Image == "" && !r.Add:
		return errors.New("the agent has no image: set --image")
	case r.Add && r.NamespaceMapping == config.MappingSame:
		return errors.New("--namespace-mapping=same serves one workspace only: drop --add")
	case len(r.Namespaces) > 0 && !r.asksCluster():
		return errors.New("with --namespaces the agent may not publish APIs, so register does: give it --to-kubeconfig to read them from")
	case slices.Contains(r.Namespaces, api.AgentsNamespace):
		return fmt.Errorf("the namespace %s holds the agents' accounts: take it out of --namespaces", api.AgentsNamespace)
	}
	return validateAgentServer(r.AgentServer)
}

// join returns the agent's token for a workspace that is ready for it.
func (r *Request) join(ctx context.Context, w *workspace, needs rights.Needs, apis apis) (string, error) {
	if r.DryRun {
		return placeholderToken, r.describe(ctx, w, needs)
	}
	account, err := w.prepare(ctx, needs, apis)
	if err != nil {
		return "", err
	}
	token, err := w.requestToken(ctx, account)
	if err != nil {
		return "", err
	}
	r.say("Registered %s in %s, with the origin %s. Start the agent before %s, when this credential ends.",
		r.SyncTargetName, w.source, w.Origin, token.ExpirationTimestamp.UTC().Format("2006-01-02 15:04 MST"))
	return token.Token, nil
}

func (r *Request) describe(ctx context.Context, w *workspace, needs rights.Needs) (err error) {
	if needs.Account, err = w.foreseeAccount(ctx, r.SyncTargetName); err != nil {
		return err
	}
	r.say("Dry run: the token is a placeholder. %s would get:\n  SyncTarget %s", w.source, r.SyncTargetName)
	for _, o := range install.Upstream(needs) {
		u, err := install.Unstructured(o)
		if err != nil {
			return err
		}
		r.say("  %s", title(u))
	}
	return nil
}

func (r *Request) manifests(installation install.Installation) ([]byte, error) {
	if r.Add {
		return install.YAML(installation.WorkspaceObjects())
	}
	objects, err := installation.Objects()
	if err != nil {
		return nil, err
	}
	return install.YAML(objects)
}

func (r *Request) say(format string, args ...any) { _, _ = fmt.Fprintf(r.Log, format+"\n", args...) }
