// Package register adds a cluster to workspaces, or upgrades an agent that serves some already.
//
// A run has three steps. It settles the agent's settings (settings.go). It then either joins the workspaces that the
// kubeconfigs name (join.go), or registers the cluster in its home (home.go), or upgrades the workspaces that the installed agent serves (upgrade.go). Both look at every workspace
// before they change any, and can be run again. Last, it returns what to apply to the cluster (output.go). Only an upgrade
// writes to the cluster itself, to migrate what an earlier release installed (migrate.go).
package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/spf13/pflag"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
)

// Request says which cluster joins which workspaces.
type Request struct {
	// Options are the agent's settings, but with administrators' kubeconfigs.
	config.Options
	// Flags tells which settings were given. Only those replace an installed agent's.
	Flags *pflag.FlagSet
	// Values are files of the chart's values, which then have the settings.
	Values     []string
	Image      string
	NameServer bool
	Route      Route
	// ThroughGateway is a file for a kubeconfig that sends users through the gateway. With it, Pods go that way too.
	ThroughGateway string
	// Export is bound in each workspace that lacks it.
	Export apibinding.Export
	// Under makes the kubeconfig's workspace the cluster's home, for the workspaces below this path that Selector matches.
	// LeaveOut are the resources that those get as CRDs.
	Under, Selector string
	LeaveOut        []string
	// Default makes the cluster take each namespace that names no target.
	Default bool
	// Add leaves out all that an installed agent has already.
	Add bool
	// Upgrade takes the workspaces that an installed agent serves, and leaves its credentials alone.
	Upgrade bool
	DryRun  bool
	// Log takes what there is to tell the user.
	Log io.Writer
}

// registrar carries out one Request.
type registrar struct {
	request Request
	// cluster is nil unless the request names it. The current context of whoever registers is as likely to be kcp.
	cluster *connect.Server
	// installed is the agent as it is now. It is empty if the request is for a new agent.
	installed install.Installation
	// agent is the agent as it is to be.
	agent install.Agent
	// home is nil unless the cluster has a home, or is to get one.
	home *home
	// saying keeps the lines of several workspaces apart.
	saying sync.Mutex
}

// Run registers the cluster and returns its manifests, or values for the chart.
func (request Request) Run(ctx context.Context) ([]byte, error) {
	r, err := newRegistrar(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := r.findHome(ctx); err != nil {
		return nil, err
	}
	err = r.findInstalled(ctx)
	if errors.As(err, new(install.NotFound)) && request.Under != "" && !request.Upgrade {
		r.say("Note: no agent %s was found in the namespace %s, so this is a new installation.", request.SyncTargetName, request.AgentNamespace)
	} else if errors.As(err, new(install.NotFound)) && !request.Upgrade {
		r.say("Note: %v.", err) // A workspace may be added before the agent is installed.
	} else if err != nil {
		return nil, err
	}
	if err := r.settleAgent(); err != nil {
		return nil, err
	}
	switch {
	case request.Upgrade:
		return r.upgrade(ctx)
	case r.home != nil:
		return r.joinHome(ctx)
	}
	return r.join(ctx)
}

// newRegistrar keeps its connection to the cluster until ctx ends.
func newRegistrar(ctx context.Context, request Request) (*registrar, error) {
	if err := request.validate(); err != nil {
		return nil, err
	}
	if !request.namesCluster() {
		return &registrar{request: request}, nil
	}
	cluster, err := connect.Open(connect.Source{Side: connect.Cluster, Kubeconfig: request.ToKubeconfig, Context: request.ToContext})
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, cluster.Close)
	return &registrar{request: request, cluster: cluster}, nil
}

func (request Request) namesCluster() bool {
	return request.ToKubeconfig != "" || request.ToContext != ""
}

// validate refuses flags that contradict each other.
func (request Request) validate() error {
	switch {
	case request.Add && request.Upgrade:
		return errors.New("--add is for new workspaces, and --upgrade for those that are served: give one of them")
	case len(request.Values) > 0 && request.ConfigFile != "":
		return errors.New("--values and --config both hold the settings: give one of them")
	case request.Upgrade && request.Route != Route{}:
		return errors.New("--upgrade leaves the credentials as they are, with their way to kcp: to change that, use --add for each workspace")
	case request.Under != "" && request.Add:
		return errors.New("--add is for single workspaces, and --under for all below a path: give one of them")
	case request.Under != "" && len(request.FromKubeconfig) != 1:
		return errors.New("--under needs one --from-kubeconfig: an administrator's, for the workspace that is to be the cluster's home")
	}
	return cmp.Or(request.Export.Validate(), request.Route.validate())
}

func (r *registrar) say(format string, args ...any) {
	r.saying.Lock()
	defer r.saying.Unlock()
	_, _ = fmt.Fprintf(r.request.Log, format+"\n", args...)
}
