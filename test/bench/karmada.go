package main

import (
	"encoding/base64"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/test/lab"
)

// karmada is a Karmada control plane, whose members run its agent in pull mode. KARMADA_BIN names the folder with its programs, and
// KARMADA_SOURCE its source, which has its CRDs and webhook configurations.
type karmada struct {
	*rig
	hub       *lab.Cluster
	processes []*lab.Process
}

// These raise its limits to the syncer's defaults.
var (
	karmadaAPILimits   = []string{"--kube-api-qps=1000", "--kube-api-burst=2000"}
	karmadaWorkLimits  = []string{"--cluster-api-qps=1000", "--cluster-api-burst=2000", "--concurrent-work-syncs=16"}
	karmadaQueueLimits = []string{"--rate-limiter-qps=1000", "--rate-limiter-bucket-size=2000"}
)

func (r *rig) startKarmada(members map[string]*lab.Cluster) spreader {
	k := &karmada{rig: r, hub: got(r.lab.StartAggregatingCluster())}
	hub, source := connect(k.hub.Config()), os.Getenv("KARMADA_SOURCE")
	for _, name := range []string{"karmada-system", "karmada-cluster"} {
		hub.createNamespace(name, nil)
	}
	got(lab.Output(k.hub.Kubectl("apply", "--server-side", "--recursive", "--filename", filepath.Join(source, "charts/karmada/_crds/bases"))))
	k.startAggregatedServer()
	k.startWebhook(string(got(os.ReadFile(filepath.Join(source, "artifacts/deploy/webhook-configuration.yaml")))))
	alone := []string{"--leader-elect=false", "--metrics-bind-address=0", "--health-probe-bind-address=" + k.address()}
	k.start("controller-manager", k.hub.Kubeconfig, alone, karmadaAPILimits, karmadaWorkLimits, karmadaQueueLimits, []string{
		"--concurrent-resourcebinding-syncs=16", "--concurrent-resource-template-syncs=16", "--concurrent-dependent-resource-syncs=16", "--concurrent-namespace-syncs=16",
	})
	alone[2] = "--health-probe-bind-address=" + k.address()
	k.start("scheduler", k.hub.Kubeconfig, alone, karmadaAPILimits, karmadaQueueLimits)
	for name, cluster := range members {
		alone[2] = "--health-probe-bind-address=" + k.address()
		k.start("agent", cluster.Kubeconfig, alone, karmadaAPILimits, karmadaWorkLimits, karmadaQueueLimits, []string{
			"--karmada-kubeconfig=" + k.hub.Kubeconfig, "--cluster-name=" + name, "--cluster-api-endpoint=" + cluster.URL, "--report-secrets=None",
		})
		until(name+" is Ready in Karmada", func() bool {
			return k.hub.Kubectl("wait", "--for=condition=Ready", "--timeout=2s", "clusters.cluster.karmada.io/"+name).Run() == nil
		})
	}
	k.apply(`{apiVersion: policy.karmada.io/v1alpha1, kind: ClusterPropagationPolicy, metadata: {name: both}, spec: {
		resourceSelectors: [{apiVersion: apps/v1, kind: Deployment}], propagateDeps: true, placement: {replicaScheduling: {replicaSchedulingType: Duplicated}}}}`)
	return spreader{name: peerName, hub: hub, own: k.processes, servers: []*lab.Process{k.hub.APIServer, k.hub.ControllerManager, k.hub.Etcd.Process}}
}

func (k *karmada) address() string { return net.JoinHostPort(k.lab.Host, got(k.lab.FreePort())) }

func (k *karmada) start(program, kubeconfig string, flags ...[]string) *lab.Process {
	p := k.lab.NewProcess(filepath.Join(k.folder(), program+".log"), filepath.Join(os.Getenv("KARMADA_BIN"), "karmada-"+program),
		append(slices.Concat(flags...), "--kubeconfig="+kubeconfig)...)
	must(p.Start())
	k.processes = append(k.processes, p)
	return p
}

func (k *karmada) apply(manifest string) {
	kubectl := k.hub.Kubectl("apply", "--server-side", "--filename", "-")
	kubectl.Stdin = strings.NewReader("---\n" + strings.ReplaceAll(manifest, "\t", " "))
	got(lab.Output(kubectl))
}

// startAggregatedServer serves Karmada's Clusters.
func (k *karmada) startAggregatedServer() {
	port := got(k.lab.FreePort())
	server := k.start("aggregated-apiserver", k.hub.Kubeconfig, []string{
		"--authentication-kubeconfig=" + k.hub.Kubeconfig, "--authorization-kubeconfig=" + k.hub.Kubeconfig, "--etcd-servers=" + k.hub.Etcd.URL,
		"--bind-address=127.0.0.1", "--secure-port=" + port, "--cert-dir=" + k.folder(),
	})
	k.apply(`{apiVersion: v1, kind: Service, metadata: {name: clusters, namespace: karmada-system}, spec: {type: ExternalName, externalName: localhost}}`)
	k.apply(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1alpha1.cluster.karmada.io}, spec: {group: cluster.karmada.io, version: v1alpha1,
		groupPriorityMinimum: 2000, versionPriority: 10, insecureSkipTLSVerify: true, service: {name: clusters, namespace: karmada-system, port: ` + port + `}}}`)
	must(server.Await(func() error { return k.hub.Probe("/apis/cluster.karmada.io/v1alpha1/clusters") }))
}

func (k *karmada) startWebhook(configurations string) {
	dir, port, health := k.folder(), got(k.lab.FreePort()), k.address()
	cert, key, err := certutil.GenerateSelfSignedCertKey(k.lab.Host, nil, nil)
	must(errors.Join(err, os.WriteFile(filepath.Join(dir, "tls.crt"), cert, 0o600), os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600)))
	server := k.start("webhook", k.hub.Kubeconfig, karmadaAPILimits, []string{
		"--bind-address=" + k.lab.Host, "--secure-port=" + port, "--cert-dir=" + dir, "--metrics-bind-address=0", "--health-probe-bind-address=" + health,
	})
	must(server.Await(func() error {
		return lab.Access{URL: "https://" + net.JoinHostPort(k.lab.Host, port), CA: cert}.Probe("/readyz/")
	}))
	k.apply(strings.NewReplacer(
		"karmada-webhook.karmada-system.svc:443", net.JoinHostPort(k.lab.Host, port), "{{caBundle}}", base64.StdEncoding.EncodeToString(cert),
	).Replace(configurations))
}
