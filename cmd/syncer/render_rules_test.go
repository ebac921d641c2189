package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func renderConfig(t *testing.T, settings string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "syncer.yaml")
	if err := os.WriteFile(path, []byte("apiVersion: kcp-syncer.dev/v1alpha1\nkind: SyncerConfig\n"+settings), 0o600); err != nil {
		t.Fatal(err)
	}
	return "--config " + path
}

func TestRenderKeepsToTheOperatorsObjects(t *testing.T) {
	policy := func(name, rule string) string {
		return "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: " + name + "}, spec: {podSelector: {}, ingress: [" + rule + "]}}"
	}
	fenced := renderConfig(t, "workspaceDefaults: {objects: ["+policy("fence", "")+"]}")
	block := policy("block", "{from: [{ipBlock: {cidr: 0.0.0.0/0}}]}")
	checkRender(t, map[string]renderCase{
		"everyone is narrowed": {input: policy("all", "{}"), args: fenced, stdout: "  - from:\n    - namespaceSelector:\n"},
		"an ipBlock":           {input: block, args: fenced, stderr: "refused: spec.ingress[*].from has an ipBlock", fails: true},
		"with no fence":        {input: block, stdout: "cidr: 0.0.0.0/0"},
		"a taken name":         {input: policy("fence", "{}"), args: fenced, stderr: "refused: the cluster's operator keeps", fails: true},
		"the default account": {
			input: "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}", args: "--resources sa",
			stderr: "refused: the cluster's operator keeps", fails: true,
		},
		"a cluster-scoped one": {
			input: renderPod, args: renderConfig(t, "workspaceDefaults: {objects: [{apiVersion: v1, kind: PersistentVolume, metadata: {name: a}}]}"),
			stderr: "PersistentVolume is cluster-scoped", fails: true,
		},
	})
}

func TestRenderUsesTheNameServer(t *testing.T) {
	const (
		server = "--name-server 192.0.2.53"
		policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p}, spec: {egress: [{ports: [{port: 53}]}]}}"
	)
	checkRender(t, map[string]renderCase{
		"address":       {input: renderPod, args: server, stdout: "nameservers:\n    - 192.0.2.53\n"},
		"domain":        {input: renderPod, args: server + " --cluster-domain east.test", stdout: "- default.svc.east.test\n"},
		"egress to it":  {input: policy, args: server + " --agent-namespace agents", stdout: "kubernetes.io/metadata.name: agents\n"},
		"a host's name": {input: renderPod, args: "--name-server dns.test", stderr: "is not an IP address", fails: true},
		"same names":    {input: renderPod, args: server + " --namespace-mapping same", stderr: "uses no name server", fails: true},
	})
}

func TestRenderPlacesAsTheAgentDoes(t *testing.T) {
	const (
		east      = "--sync-target-name east"
		claim     = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: {%}}}\n---\n"
		user      = "{apiVersion: v1, kind: Pod, metadata: {name: db, labels: {%}}, spec: {containers: [{name: a}], volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]}}\n---\n"
		namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {%}}}\n---\n"
		configMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {%}}}\n---\n"
	)
	on := func(target, text string) string {
		return strings.Replace(text, "%", "kcp-syncer.dev/target: "+target, 1)
	}
	bare := func(text string) string { return strings.Replace(text, "%", "", 1) }
	checkRender(t, map[string]renderCase{
		"a claim with no label":      {input: bare(claim), args: east, stdout: "name: data"},
		"a claim follows its Pod":    {input: on("west", namespace) + bare(claim) + on("east", user), args: east, stdout: "kind: PersistentVolumeClaim"},
		"and goes elsewhere with it": {input: bare(claim) + on("west", user), args: east, stderr: "data: would not sync: a workload that is placed elsewhere names it"},
		"a Pod waits for its claim":  {input: on("west", claim) + bare(user), args: east, stdout: "kind: Pod", stderr: "db: its claim data is placed elsewhere"},
		"a listed ConfigMap":         {input: bare(configMap), args: east + " --resources cm", stdout: "kcp-syncer.dev/target: east"},
		"a ConfigMap kept upstream":  {input: on("''", configMap), args: east, stderr: "its empty label kcp-syncer.dev/target keeps it upstream"},
		"an empty placed Namespace":  {input: on("east", namespace), args: east, stdout: "name: default-00000000"},
		"an empty Namespace":         {input: bare(namespace), args: east, stderr: "nothing in it syncs"},
		"a namespace not served":     {input: renderPod, args: "--namespaces shop", stderr: "default is not in --namespaces"},
		"the operator's Namespace": {
			input: on("east", namespace), args: "--namespaces default --existing-namespaces", stderr: "the cluster's operator makes it",
		},
		"only mirrored": {input: renderPod, args: "--resources services --mirror pods", stderr: "pods is not in --resources"},
	})
}
