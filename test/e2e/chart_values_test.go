package e2e

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/test/harness"
)

// usualValues are those that both charts take. Some look like numbers, booleans or templates.
const usualValues = `
image: mirror.example/syncer:1
imagePullPolicy: Always
imagePullSecrets: [{name: mirror}]
commonLabels: {team: "007", app.kubernetes.io/name: other}
commonAnnotations: {note: "a: {{ b }}"}
podLabels: {mesh: "off", app.kubernetes.io/name: other}
podAnnotations: {inject: "false"}
env: [{name: HTTPS_PROXY, value: "http://proxy.example:3128"}]
envFrom: [{secretRef: {name: proxy}}]
extraVolumes: [{name: roots, configMap: {name: roots}}]
extraVolumeMounts: [{name: roots, mountPath: /roots}]
affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: infra, operator: Exists}]}]}}}
tolerations: [{key: infra, operator: Exists}]
podSecurityContext: {runAsUser: 1000650000}
securityContext: {readOnlyRootFilesystem: false}
serviceMonitor: {enabled: true, labels: {release: prometheus}, interval: 15s}
`

func TestChartsTakeTheUsualValues(t *testing.T) {
	env := harness.New(t)
	for chart, c := range map[string]struct{ name, own string }{
		// An earlier release used dns.image, server and dnsPort.
		agentChart:   {"kcp-syncer-east", `{dns: {image: mirror.example/dns:1, replicas: 3}, workspaces: {"12345678": {logicalCluster: a, server: "https://kcp.example", dnsPort: 10000}}}`},
		gatewayChart: {"kcp-syncer-gateway", `kcp: {server: "https://kcp.example"}`},
	} {
		objects := installedBy(t, env, mustRender(t, env, chart, usualValues, c.own))
		object := func(kind, name string) harness.Object {
			content, _ := objects[kind+"/kcp-syncer/"+name].(map[string]any)
			return harness.Object{Unstructured: &unstructured.Unstructured{Object: content}}
		}
		for name, content := range objects {
			if content, isObject := content.(map[string]any); isObject {
				o := unstructured.Unstructured{Object: content}
				harness.Equal(t, "what all objects have, on "+name, o.GetLabels()["team"]+o.GetAnnotations()["note"], "007a: {{ b }}")
			}
		}
		deployment := object("Deployment", c.name)
		for path, want := range map[string]string{
			".metadata.labels.mesh": "off", ".metadata.annotations.inject": "false", ".spec.imagePullSecrets[0].name": "mirror",
			".spec.tolerations[0].key": "infra", ".spec.affinity..key": "infra", ".spec.volumes[2].name": "roots",
			".spec.securityContext.runAsUser": "1000650000", ".spec.securityContext.runAsNonRoot": "true",
			".spec.containers[0].env[1].name": "HTTPS_PROXY", ".spec.containers[0].envFrom[0].secretRef.name": "proxy",
			".spec.containers[0].imagePullPolicy": "Always", ".spec.containers[0].volumeMounts[2].mountPath": "/roots",
			".spec.containers[0].securityContext.readOnlyRootFilesystem": "false", ".spec.containers[0].securityContext.capabilities.drop[0]": "ALL",
			`.metadata.labels.app\.kubernetes\.io/name`: deployment.Field(`.spec.selector.matchLabels.app\.kubernetes\.io/name`),
		} {
			harness.Equal(t, c.name+"'s "+path, deployment.Field(".spec.template"+path), want)
		}
		monitor := object("ServiceMonitor", c.name)
		harness.Equal(t, "the ServiceMonitor", monitor.Field(".metadata.labels.release")+" "+monitor.Field(".spec.endpoints[0].interval"), "prometheus 15s")
		if chart == agentChart {
			dns := object("Deployment", "kcp-syncer-names-east")
			harness.Equal(t, "the name server", dns.Field(".spec.replicas")+dns.Field(podTemplate+".containers[0].image")+dns.Field(podTemplate+".imagePullSecrets[0].name"), "3mirror.example/syncer:1mirror")
			harness.Equal(t, "a Secret that the operator makes", objects["Secret/kcp-syncer/kcp-syncer-workspace-12345678"], nil)
		}
	}
}

func TestChartLeavesTheNameServerOut(t *testing.T) {
	env := harness.New(t)
	for _, values := range []string{`{image: a, dns: {enabled: false}}`, `{image: a, dns: {image: ""}}`} {
		objects := installedBy(t, env, mustRender(t, env, agentChart, values))
		harness.Equal(t, "the name server with "+values, objects["Deployment/kcp-syncer/kcp-syncer-names-east"], nil)
	}
}

func TestGatewayChartRefusesMistakes(t *testing.T) {
	env := harness.New(t)
	for values, want := range map[string]string{`{image: a}`: "set kcp.server", `{image: a, kcp: {server: "kcp:6443"}}`: "server", `{service: {typ: NodePort}}`: "typ"} {
		_, err := renderChart(env, gatewayChart, values)
		harness.Refused(t, values, err, want)
	}
}

func TestGatewayChartAsksCertManagerAndRunsOnboard(t *testing.T) {
	env := harness.New(t)
	const base = `{image: syncer, kcp: {server: "https://kcp.test"}}`
	const issuer = `tls: {issuerRef: {name: private, kind: ClusterIssuer}`
	objects := installedBy(t, env, mustRender(t, env, gatewayChart, base, `{onboard: {kubeconfigSecret: admin}, `+issuer+`, names: [gateway.test, 10.0.0.1]}}`))
	field := func(name, path string) string {
		return harness.Object{Unstructured: &unstructured.Unstructured{Object: objects[name].(map[string]any)}}.Field(path)
	}
	const certificate, gateway, onboard = "Certificate/kcp-syncer/kcp-syncer-gateway", "Deployment/kcp-syncer/kcp-syncer-gateway", "Deployment/kcp-syncer/kcp-syncer-onboard"
	harness.Includes(t, "the names", field(certificate, ".spec.dnsNames"), `"gateway.test"`, `"kcp-syncer-webhooks.kcp-syncer.svc"`, `"kubernetes.default.svc"`)
	harness.Equal(t, "the addresses", field(certificate, ".spec.ipAddresses[*]"), "10.0.0.1")
	harness.Equal(t, "the gateway's Secrets", field(gateway, podTemplate+".volumes[*].secret.secretName"), field(certificate, ".spec.secretName"))
	harness.Equal(t, "what onboard sees of that", field(onboard, podTemplate+".volumes[*].secret.items[*].key"), "ca.crt")
	harness.Equal(t, "onboard's replicas", field(onboard, ".spec.replicas"), "2")

	_, err := renderChart(env, gatewayChart, base, `{`+issuer+`}}`)
	harness.Refused(t, "an issuer without names", err, "set tls.names")
	plain := mustRender(t, env, gatewayChart, base)
	harness.Equal(t, "whether either is there by default", strings.Contains(plain, "onboard") || strings.Contains(plain, "Certificate"), false)
}
