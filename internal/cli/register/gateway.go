package register

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/config"
)

// gatewayUser names the entry for which users set their own token.
const gatewayUser = "me"

func (r *Request) sendPodsThroughGateway() error {
	switch {
	case r.ThroughGateway == "":
	case r.Gateway == "":
		return errors.New("--through-gateway needs the gateway's address: add --gateway")
	case r.WorkloadServer != "" && r.WorkloadServer != r.Gateway || r.WorkloadCAFile != "":
		return errors.New("--through-gateway sends Pods to the gateway: leave out --workload-server and --workload-ca-file")
	default:
		r.WorkloadServer = r.Gateway
	}
	return nil
}

// keepPodsAtGateway has Pods that go through the gateway follow it to a new address, or back to kcp.
func (r *Request) keepPodsAtGateway(before config.Options) {
	if before.Gateway != "" && before.WorkloadServer == before.Gateway && r.Gateway != before.Gateway && !r.Flags.Changed("workload-server") {
		r.WorkloadServer = r.Gateway
		r.say("Pods go through the gateway, so its change replaces them.")
	}
}

// sendUsersThroughGateway writes a kubeconfig with a context for each workspace, and no credential.
func (r *Request) sendUsersThroughGateway(workspaces []*registered, ca []byte) error {
	if r.ThroughGateway == "" || r.DryRun {
		return nil
	}
	file := clientcmdapi.NewConfig()
	file.AuthInfos[gatewayUser] = clientcmdapi.NewAuthInfo()
	for _, w := range workspaces {
		_, name, named := strings.Cut(strings.TrimSuffix(w.server.Config.Host, "/"), "/clusters/")
		if !named {
			name = w.Name
		}
		file.Clusters[name] = &clientcmdapi.Cluster{Server: strings.TrimSuffix(r.Gateway, "/") + "/clusters/" + name, CertificateAuthorityData: ca}
		file.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: gatewayUser}
		file.CurrentContext = cmp.Or(file.CurrentContext, name)
	}
	if _, err := os.Stat(r.ThroughGateway); err == nil {
		r.say("%s exists, and is left as it is.", r.ThroughGateway)
		return nil
	}
	if err := clientcmd.WriteToFile(*file, r.ThroughGateway); err != nil {
		return fmt.Errorf("--through-gateway: %w", err)
	}
	r.say("Wrote %s for the workspace's users. Each adds a token: kubectl --kubeconfig %[1]s config set-credentials %s --token TOKEN", r.ThroughGateway, gatewayUser)
	return nil
}
