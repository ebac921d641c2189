package render

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/kcp-dev/logicalcluster/v3"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/dns"
	"github.com/kcp-syncer/syncer/internal/input/manifest"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// What stands in for the values that the agent has from its kubeconfig, or from kcp.
const (
	placeholderTarget    = "example"
	placeholderOrigin    = "00000000"
	placeholderServer    = "https://kcp.example:6443"
	placeholderWorkspace = "root:example"
	placeholderUID       = "00000000-0000-0000-0000-000000000000"
)

// Settings are the agent's, none of them required, and those that it would learn from the servers.
type Settings struct {
	config.Options
	// Namespace is for the objects that name none.
	Namespace string
	// Origin is the workspace's on this target.
	Origin string
	// NameServer is the address of the workspace's name server, if it has one.
	NameServer string
}

func (s Settings) translator(documents []manifest.Document) (*translate.Translator, error) {
	w, err := s.workspace()
	if err != nil {
		return nil, err
	}
	s.SyncTargetName = cmp.Or(s.SyncTargetName, firstTarget(documents), placeholderTarget)
	if err := s.validate(w); err != nil {
		return nil, err
	}
	t, err := translate.New(s.Options, w, translate.Upstream{
		Name: logicalcluster.NewPath(w.Path), DefaultOrigin: w.Origin, Server: kubeconfig.Endpoint{URL: placeholderServer},
	})
	if err != nil {
		return nil, err
	}
	if s.NameServer != "" {
		// The agent picks this port, unless another workspace has it.
		t.DNS.Address, t.DNS.Backends = s.NameServer, []dns.Backend{{Pods: api.SharedDNS(t.Target), Port: dns.FreePort(t.Origin, nil)}}
	}
	return t, nil
}

// workspace picks the config file's entry, and fills in what that leaves open.
func (s Settings) workspace() (config.Workspace, error) {
	var w config.Workspace
	entries := slices.DeleteFunc(slices.Clone(s.Workspaces), func(w config.Workspace) bool {
		return s.FromCluster != "" && w.Path != "" && w.Path != s.FromCluster ||
			len(s.FromKubeconfig) == 1 && len(s.Workspaces) > 1 && w.Kubeconfig != s.FromKubeconfig[0]
	})
	if len(entries) > 1 {
		return w, fmt.Errorf("the config file has %d workspaces: pick one with --from-cluster or --from-kubeconfig", len(entries))
	}
	if len(entries) == 1 {
		w = entries[0]
	}
	w.Kubeconfig = cmp.Or(w.Kubeconfig, "to render")
	w.Path = cmp.Or(w.Path, s.FromCluster, placeholderWorkspace)
	w.Origin = cmp.Or(s.Origin, w.Origin, placeholderOrigin)
	return s.WithDefaults(w), nil
}

// validate applies the agent's checks, as if it served this workspace alone.
func (s Settings) validate(w config.Workspace) error {
	switch {
	case s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0:
		return fmt.Errorf("--namespace %q is not a DNS label: use lower-case letters, digits and inner hyphens", s.Namespace)
	case s.NameServer != "" && net.ParseIP(s.NameServer) == nil:
		return fmt.Errorf("--name-server %q is not an IP address: give the cluster IP of the name server's Service", s.NameServer)
	case s.NameServer != "" && s.NamespaceMapping == config.MappingSame:
		return errors.New("with --namespace-mapping=same the agent uses no name server: leave out --name-server")
	}
	s.FromKubeconfig, s.FromContext, s.FromCluster, s.Workspaces = nil, "", "", []config.Workspace{w}
	return s.Validate()
}

func firstTarget(documents []manifest.Document) string {
	for _, d := range documents {
		if d.Object == nil {
			continue
		}
		if target := d.Object.GetLabels()[api.LabelTarget]; len(validation.IsDNS1123Label(target)) == 0 {
			return target
		}
	}
	return ""
}
