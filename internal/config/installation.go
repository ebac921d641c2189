package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
)

func (o *Options) addInstallationFlags(fs *pflag.FlagSet) {
	fs.StringSliceVar(&o.Namespaces, "namespaces", o.Namespaces,
		"comma-separated `LIST` of the only upstream namespaces to serve")
	fs.BoolVar(&o.ExistingNamespaces, "existing-namespaces", o.ExistingNamespaces,
		"the operator makes the cluster's namespaces, so Roles are enough there; needs --namespaces")
	fs.StringVar(&o.AgentNamespace, "agent-namespace", o.AgentNamespace,
		"`NAME` of the cluster's namespace in which the agent is installed")
	fs.StringVar(&o.ClusterDomain, "cluster-domain", o.ClusterDomain,
		"`DOMAIN` in which the DNS names of the cluster's Services end")
	fs.StringSliceVar(&o.DNSPassthrough, "dns-passthrough", o.DNSPassthrough,
		"`LIST` of the cluster's namespaces whose Services resolve in Pods under their own names")
	fs.StringVar(&o.Gateway, "gateway", o.Gateway,
		"https `URL` of the gateway that serves kubectl logs, exec and port-forward")
	fs.StringVar(&o.GatewayCAFile, "gateway-ca-file", o.GatewayCAFile,
		"PEM `FILE` with the CA that verifies the gateway (default the system's)")
	fs.BoolVar(&o.LeaderElect, "leader-elect", o.LeaderElect,
		"sync only while holding a Lease in --agent-namespace, so that replicas can stand by")
	fs.StringVar(&o.CredentialsDir, "credentials-dir", o.CredentialsDir,
		"`FOLDER` to fill from the workspaces' Secrets in --agent-namespace; give it to --from-kubeconfig too")
	fs.StringVar(&o.Listen, "listen", o.Listen,
		"`ADDRESS`, such as :8080, for /healthz, /readyz and /metrics")
	fs.BoolVar(&o.Pprof, "pprof", o.Pprof,
		"also serve /debug/pprof/ on --listen")
	fs.StringVar(&o.LogFormat, "log-format", o.LogFormat,
		"`FORMAT` of the log: text or json")
}

func (o Options) validateInstallation() error {
	switch {
	case o.ExistingNamespaces && len(o.Namespaces) == 0:
		return at("existingNamespaces", errors.New("--existing-namespaces needs to know which: name them in --namespaces"))
	case len(validation.IsDNS1123Subdomain(o.ClusterDomain)) > 0:
		return at("clusterDomain", fmt.Errorf("--cluster-domain %q is not a domain: write it like cluster.local", o.ClusterDomain))
	case validateWorkloadServer(o.Gateway) != nil:
		return at("gateway", errors.New("--gateway is not a plain https URL: write it like https://gateway.example.com:8443"))
	case o.GatewayCAFile != "" && o.Gateway == "":
		return at("gatewayCAFile", errors.New("--gateway-ca-file has no gateway to verify: add --gateway"))
	case o.Pprof && o.Listen == "":
		return at("pprof", errors.New("--pprof has no address: add --listen, such as localhost:8080"))
	}
	return cmp.Or(
		at("namespaces", validateItems(o.Namespaces, validateNamespace)),
		at("agentNamespace", validateNamespace(o.AgentNamespace)),
		at("dnsPassthrough", validateItems(o.DNSPassthrough, validateNamespace)),
		at("clusterDNS", o.ClusterDNS.validate()),
		at("logFormat", oneOf("--log-format", o.LogFormat, logFormats...)),
	)
}

func (d ClusterDNS) validate() error {
	if d.Port < 0 || d.Port > math.MaxUint16 {
		return at("port", fmt.Errorf("%d is not a port: use one from 1 to %d", d.Port, math.MaxUint16))
	} else if _, err := labels.ValidatedSelectorFromSet(d.PodLabels); err != nil {
		return at("podLabels", err)
	} else if d.Namespace == "" {
		return nil
	}
	return at("namespace", validateNamespace(d.Namespace))
}

func validateNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return fmt.Errorf("%q cannot name a namespace: use up to 63 lower-case letters, digits and inner hyphens", name)
	}
	return nil
}

// PodsCAFile says what Pods trust: a file, or else, if own is set, the CA of the agent's kubeconfig. With neither they
// trust the system's roots. Pods that go through the gateway verify it as the agent does.
func (o Options) PodsCAFile() (file string, own bool) {
	if o.Gateway != "" && strings.TrimSuffix(o.WorkloadServer, "/") == strings.TrimSuffix(o.Gateway, "/") {
		return cmp.Or(o.WorkloadCAFile, o.GatewayCAFile), false
	}
	return o.WorkloadCAFile, o.WorkloadCAFile == ""
}

func validateTargetLabels(pairs map[string]string) error {
	if _, err := labels.ValidatedSelectorFromSet(pairs); err != nil {
		return fmt.Errorf("--labels: %w", err)
	}
	return nil
}
