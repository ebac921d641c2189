package register

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// findInstalled reads the agent whose settings the request builds on, if there is one.
func (r *registrar) findInstalled(ctx context.Context) (err error) {
	request := r.request
	hasValues := len(request.Values) > 0
	if !hasValues && !request.Add && !request.Upgrade && (r.home == nil || r.cluster == nil) {
		return nil
	}
	if !hasValues && r.cluster == nil {
		r.say("The rights follow the settings given here. With --to-kubeconfig or --values, they would follow the installed agent's.")
		return nil
	}
	r.installed, err = install.Find(ctx, install.Query{
		Target: request.SyncTargetName, Namespace: request.AgentNamespace, Values: request.Values, Cluster: r.cluster,
	})
	return err
}

func (r *registrar) isInstalled() bool { return r.installed.Source != "" }

// settleAgent decides how the agent is to be. A flag wins over the installed agent, and --config replaces all its settings.
func (r *registrar) settleAgent() error {
	request := r.request
	r.agent = install.Agent{Options: request.Options, Image: cmp.Or(request.Image, r.installed.Image), NameServer: request.NameServer}
	if r.isInstalled() && !request.Flags.Changed("name-server") {
		r.agent.NameServer = r.installed.NameServer
	}
	var policies []config.Workspace
	if r.isInstalled() && request.ConfigFile == "" {
		r.say("The settings are from %s.", r.installed.Source)
		r.agent.Options = config.Override(r.installed.Options, request.Options, request.Flags)
		r.agent.WorkloadCA, r.agent.GatewayCA = r.installed.WorkloadCA, r.installed.GatewayCA
		policies = r.installed.Workspaces
		r.keepPodsAtGateway()
	}
	if err := cmp.Or(r.readCAs(), r.sendPodsThroughGateway(), r.validateAgent()); err != nil {
		return err
	}
	// So far the workspaces were the administrator's kubeconfigs, which the validation needs.
	r.agent.Workspaces = policies
	if err := r.compareWithInstalled(); err != nil {
		return err
	}
	r.agent.Namespaces = slices.Compact(slices.Sorted(slices.Values(r.agent.Namespaces)))
	return nil
}

// readCAs reads the files that the request names. A flag with no value takes an installed CA away.
func (r *registrar) readCAs() (err error) {
	request := r.request
	if request.WorkloadCAFile != "" || request.Flags.Changed("workload-ca-file") {
		if r.agent.WorkloadCA, err = connect.ReadCA("--workload-ca-file", request.WorkloadCAFile); err != nil {
			return err
		}
	}
	if request.GatewayCAFile != "" || request.Flags.Changed("gateway-ca-file") {
		r.agent.GatewayCA, err = connect.ReadCA("--gateway-ca-file", request.GatewayCAFile)
	}
	return err
}

func (r *registrar) validateAgent() error {
	options := r.agent.Options
	if err := options.Validate(); err != nil {
		return err
	}
	switch {
	case r.printsAgent() && r.agent.Image == "":
		return errors.New("the agent has no image: set --image")
	case r.printsAgent() && r.installed.EarlierRelease && r.request.Image == "":
		return errors.New("the installed agent is of an earlier release, which cannot run with these manifests: set --image")
	case r.request.Add && options.NamespaceMapping == config.MappingSame:
		return errors.New("--namespace-mapping=same serves one workspace only: drop --add")
	case r.home != nil && (len(options.Namespaces) > 0 || options.NamespaceMapping == config.MappingSame):
		return errors.New("--namespaces and --namespace-mapping=same need each workspace to be registered by itself: leave --under out")
	case r.home != nil && !r.request.Upgrade && r.installed.EarlierRelease:
		return fmt.Errorf("the installed agent is of an earlier release: first upgrade it, beginning with %s", api.UpgradeCommand(options.SyncTargetName))
	case len(options.Namespaces) > 0 && r.cluster == nil:
		return errors.New("with --namespaces the agent may not publish APIs, so register does: give it --to-kubeconfig to read them from")
	case slices.Contains(options.Namespaces, api.AgentsNamespace):
		return fmt.Errorf("the namespace %s holds the agents' accounts: take it out of --namespaces", api.AgentsNamespace)
	}
	return nil
}

// compareWithInstalled speaks up if the flags change the agent although the output will not.
func (r *registrar) compareWithInstalled() error {
	if !r.isInstalled() {
		return nil
	}
	before, beforeErr := r.installed.ConfigFiles()
	after, afterErr := r.agent.ConfigFiles()
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return err
	}
	sameSettings := maps.Equal(before, after) && r.agent.NameServer == r.installed.NameServer
	switch {
	case r.request.Add && !sameSettings:
		r.say("Warning: the settings given differ from the agent's, and so may the rights. Leave them out, or change all workspaces with --upgrade.")
	case !r.request.Add && r.installed.Charted && (!sameSettings || r.agent.Image != r.installed.Image):
		return errors.New("the chart has the agent's settings, and the flags differ from them: change the values, and give those to --values")
	}
	return nil
}
