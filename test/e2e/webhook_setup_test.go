package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/standin"
)

const (
	hookResources = "--resources=pods,services"
	hookHost      = "hook.shop.svc"
	hookPort      = 8443
	// hookWorkload is the Service hook and its one Pod.
	hookWorkload = `{apiVersion: v1, kind: Service, metadata: {name: hook}, spec: {selector: {app: hook}, ports: [{port: 443, targetPort: https}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: hook, labels: {app: hook}}, spec: {containers: [{name: app, image: a, ports: [{name: https, containerPort: 8443}]}]}}`

	guard, guardTwin   = "validatingwebhookconfiguration/guard", guard + "--kcp-syncer-east"
	signer, signerTwin = "mutatingwebhookconfiguration/signer", signer + "--kcp-syncer-east"
	gadgets            = "crd/gadgets.example.com"
)

var (
	muted   = harness.Field(".webhooks[0].matchConditions[*].name", "kcp-syncer.dev/twinned")
	unmuted = harness.Field(".webhooks[0].matchConditions", "")
)

func startWebhook(t *testing.T, name string) *standin.Webhook {
	server := standin.StartWebhook(name)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server
}

func certify(t *testing.T, server *standin.Webhook, host string) (caBundle string) {
	t.Helper()
	caBundle, err := server.Certify(host)
	if err != nil {
		t.Fatal(err)
	}
	return caBundle
}

// hookShop is a workspace whose namespace shop has a server of webhooks.
type hookShop struct {
	*harness.Env
	t        *testing.T
	up       *harness.Side
	node     logNode
	server   *standin.Webhook
	caBundle string
}

// newHookShop needs a running agent. Its server answers by that name.
func newHookShop(t *testing.T, env *harness.Env, name string) *hookShop {
	s := &hookShop{Env: env, t: t, up: env.Place("shop"), node: startLogNode(t, env), server: startWebhook(t, name)}
	s.caBundle = certify(t, s.server, hookHost)
	s.up.Apply(hookWorkload)
	s.startPod("hook")
	return s
}

// startPod does a node's work for the copy of a Pod, which is then the server.
func (s *hookShop) startPod(name string) {
	down := s.Mapped("shop")
	s.node.bind(s.Env, down, name)
	s.node.ports.Open(down.Namespace, name, hookPort, s.server.Listener.Addr())
	s.setReady(name, "True")
}

func (s *hookShop) setReady(pod, status string) {
	s.Mapped("shop").SetStatus("pod/"+pod, `{phase: Running, conditions: [{type: Ready, status: "`+status+`"}]}`)
	s.up.Await("pod/"+pod, harness.Condition("Ready", status))
}

// hook returns the configuration that a ref names. It covers the ConfigMaps that have its name as the label "hook".
func (s *hookShop) hook(ref, path string, fields ...string) string {
	kind, name, _ := strings.Cut(ref, "webhookconfiguration/")
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: %s, labels: {app: hook}}, webhooks: [{
  name: %[2]s.example.com, sideEffects: None, admissionReviewVersions: [v1], objectSelector: {matchLabels: {hook: %[2]s}},
  clientConfig: {service: {namespace: shop, name: hook, path: %s}, caBundle: %q},
  rules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}], %s}]}`,
		strings.ToUpper(kind[:1])+kind[1:], name, path, s.caBundle, strings.Join(fields, ", "))
}

// write returns kubectl's arguments for one that the hook of a ref covers. It stores nothing, and prints who has signed it.
func (s *hookShop) write(ref string) []string {
	_, name, _ := strings.Cut(ref, "/")
	file := s.File("order.yaml", `{apiVersion: v1, kind: ConfigMap, metadata: {name: order, labels: {hook: `+name+`}}}`)
	return []string{"create", "--dry-run=server", "-f", file, "-o", "jsonpath=signed: {.metadata.labels.signed}"}
}

// awaitRefusal waits until the write that guard covers fails with these words.
func (s *hookShop) awaitRefusal(words string) {
	s.t.Helper()
	s.Up.AwaitRefusal(words, s.write(guard)...)
}

// awaitSigned waits until the write that a hook covers succeeds, with that signature or none.
func (s *hookShop) awaitSigned(ref, name string) {
	s.t.Helper()
	s.Up.AwaitOutput(strings.TrimSpace("signed: "+name), s.write(ref)...)
}

// gadgetCRD has two versions, between which the server converts. The preferred one is not the stored one.
func (s *hookShop) gadgetCRD() string {
	const schema = `schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.example.com}, spec: {
  group: example.com, scope: Namespaced, names: {kind: Gadget, plural: gadgets},
  versions: [{name: v1, served: true, storage: false, %s}, {name: v1beta1, served: true, storage: true, %[1]s}],
  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1],
    clientConfig: {service: {namespace: shop, name: hook, path: /convert}, caBundle: %q}}}}}`, schema, s.caBundle)
}

func (s *hookShop) installGadgets() {
	s.Up.Apply(s.gadgetCRD())
	s.Up.Await(gadgets, harness.Contains(".spec.conversion.webhook.clientConfig.url", "/"+s.Target+"/"))
	s.Up.AwaitServed("gadgets")
	s.Up.Apply(`{apiVersion: example.com/v1beta1, kind: Gadget, metadata: {name: first}}`)
}

func (s *hookShop) awaitConverted(name string) {
	s.t.Helper()
	s.Up.AwaitOutput(name, "get", "gadgets.v1.example.com/first", "-o", "jsonpath={.spec.converter}")
}

// installAll returns once kcp calls a hook of each type.
func (s *hookShop) installAll(name string) {
	s.t.Helper()
	s.Up.Apply(s.hook(guard, "/deny") + "\n---\n" + s.hook(signer, "/sign/")) // kcp drops the last slash.
	s.installGadgets()
	s.awaitAll(name)
}

func (s *hookShop) awaitAll(name string) {
	s.t.Helper()
	s.awaitRefusal(name + " says no")
	s.awaitSigned(signer, name)
	s.awaitConverted(name)
}

// awaitRestored waits until the workspace has nothing that the agent wrote for installAll's hooks.
func (s *hookShop) awaitRestored() {
	s.t.Helper()
	s.Up.AwaitOutput("", "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations", "-l", "kcp-syncer.dev/twin", "-o", "name",
		"--field-selector=metadata.name!=0-kcp-syncer-defaults,metadata.name!=kcp-syncer-admission")
	s.Up.Expect(guard, unmuted)
	s.Up.Expect(signer, unmuted)
	s.Up.Await(gadgets, harness.Field(".metadata.annotations.kcp-syncer\\.dev/conversion", ""),
		harness.Field(".spec.conversion.webhook.clientConfig.url", ""), harness.Field(".spec.conversion.webhook.clientConfig.service.path", "/convert"),
		harness.Field(".spec.conversion.webhook.clientConfig.caBundle", s.caBundle))
}
