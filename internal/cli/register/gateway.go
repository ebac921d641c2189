package register

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/access"
)

// sendPodsThroughGateway carries out --through-gateway for Pods.
func (r *registrar) sendPodsThroughGateway() error {
	switch agent := &r.agent; {
	case r.request.ThroughGateway == "":
	case agent.Gateway == "":
		return errors.New("--through-gateway needs the gateway's address: add --gateway")
	case agent.WorkloadServer != "" && agent.WorkloadServer != agent.Gateway || agent.WorkloadCAFile != "":
		return errors.New("--through-gateway sends Pods to the gateway: leave out --workload-server and --workload-ca-file")
	default:
		agent.WorkloadServer = agent.Gateway
	}
	return nil
}

// keepPodsAtGateway has Pods that go through the gateway follow it to a new address, or back to kcp if it is taken away.
func (r *registrar) keepPodsAtGateway() {
	before := r.installed.Options
	wentThrough := before.Gateway != "" && before.WorkloadServer == before.Gateway
	if wentThrough && r.agent.Gateway != before.Gateway && !r.request.Flags.Changed("workload-server") {
		r.agent.WorkloadServer = r.agent.Gateway
		r.say("Pods go through the gateway, so its change replaces them.")
	}
}

// writeKubeconfigForUsers carries out --through-gateway for users. The file has a context for each workspace, and no credential.
func (r *registrar) writeKubeconfigForUsers(workspaces []*upstream) error {
	path := r.request.ThroughGateway
	if path == "" || r.request.DryRun {
		return nil
	}
	var names []string
	for _, w := range workspaces {
		names = append(names, cmp.Or(w.server.Path().String(), w.LogicalCluster))
	}
	file := access.Through(api.Gateway{URL: r.agent.Gateway, CA: string(r.agent.GatewayCA)}, names...)
	if _, err := os.Stat(path); err == nil {
		r.say("%s exists, and is left as it is.", path)
		return nil
	}
	if err := clientcmd.WriteToFile(*file, path); err != nil {
		return fmt.Errorf("--through-gateway: %w", err)
	}
	r.say("Wrote %s for the workspace's users. Each adds a token: kubectl --kubeconfig %[1]s config set-credentials %s --token TOKEN", path, access.User)
	return nil
}
