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
		"Serve only this comma-separated `LIST` of the workspace's namespaces, so that Roles are enough there.")
	fs.BoolVar(&o.ExistingNamespaces, "existing-namespaces", o.ExistingNamespaces,
		"Leave it to the operator to make the cluster's namespaces, so that Roles are enough there. This needs --namespaces.")
	fs.StringVar(&o.AgentNamespace, "agent-namespace", o.AgentNamespace,
		"The `NAME` of the cluster's namespace in which the agent is installed.")
	fs.StringVar(&o.ClusterDomain, "cluster-domain", o.ClusterDomain,
		"The `DOMAIN` in which the DNS names of the cluster's Services end.")
	fs.StringSliceVar(&o.DNSPassthrough, "dns-passthrough", o.DNSPassthrough,
		"The `LIST` of the cluster's namespaces whose Services resolve in Pods under their own names, such as istio-system.")
	fs.StringVar(&o.Gateway, "gateway", o.Gateway,
		"The https `URL` of the gateway, through which the agent serves kubectl logs, exec, port-forward and webhooks.")
	fs.StringVar(&o.GatewayCAFile, "gateway-ca-file", o.GatewayCAFile,
		"The PEM `FILE` with the CA that verifies the gateway. It defaults to the system's roots.")
	fs.BoolVar(&o.LeaderElect, "leader-elect", o.LeaderElect,
		"Sync only while holding a Lease in --agent-namespace, so that other replicas can stand by.")
	fs.StringVar(&o.CredentialsDir, "credentials-dir", o.CredentialsDir,
		"Write the kubeconfigs from the workspaces' Secrets in --agent-namespace to this `FOLDER`, and renew their tokens. Give the folder to --from-kubeconfig too.")
	fs.StringVar(&o.Listen, "listen", o.Listen,
		"The `ADDRESS`, such as :8080, at which to serve /healthz, /readyz and /metrics over plain HTTP.")
	fs.BoolVar(&o.Pprof, "pprof", o.Pprof,
		"Also serve /debug/pprof/ at --listen, to everyone who can reach that address.")
	fs.StringVar(&o.LogFormat, "log-format", o.LogFormat,
		"The `FORMAT` of the log: text, or json for one object per line.")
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
