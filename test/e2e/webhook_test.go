package e2e

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestWebhooksAreCalledAndFollowChanges(t *testing.T) {
	env := harness.New(t)
	gateway, recorder := env.StartWebhookGateway(), env.Record(env.Up)
	flags := gateway.AgentFlags(hookResources, "--from-kubeconfig="+recorder.Kubeconfig)
	agent := env.StartAgent(flags...)
	s := newHookShop(t, env, "tea")
	s.installAll("tea")

	env.Up.Expect(guard, muted, harness.Field(".webhooks[0].clientConfig.service.name", "hook"))
	env.Up.Expect(guardTwin, harness.Field(".metadata.ownerReferences[*].name", "guard"), harness.Field(".metadata.labels.app", ""))
	_, err := env.Connect(gateway.Through(env.Up.Access)).TryKubectl(s.write(guard)...)
	harness.Refused(t, "a write through the gateway", err, `admission webhook "guard.example.com" denied the request: tea says no`)

	env.Up.Await(eastTarget, harness.Condition("Webhooks", "True"), harness.Contains(".status.conditions[*].message", "3 served"), harness.Field(".status.failures", ""))
	harness.Includes(t, "status", env.Syncer("status", "--from-kubeconfig", env.Up.Kubeconfig).Stdout, "3 served through https://"+gateway.WebhookAddress)
	harness.Includes(t, "check", env.Syncer(append([]string{"check"}, env.AgentFlags(flags...)...)...).Stdout, "passes webhook calls on", "2 point at a synced Service")
	metrics, _ := agent.Metrics()
	harness.Includes(t, "the metrics", metrics, `kcp_syncer_webhook_duration_seconds_count{outcome="answered"}`)

	t.Log("a restart writes nothing")
	env.AwaitIdle()
	agent.Stop()
	recorder.Reset()
	agent.Start()
	s.awaitAll("tea")
	env.AwaitIdle()
	for _, write := range recorder.Writes() {
		if path := write.URL.Path; strings.Contains(path, "webhookconfigurations") || strings.Contains(path, "customresourcedefinitions") {
			t.Errorf("the agent wrote %s", write)
		}
	}

	t.Log("an edit")
	env.Up.Apply(s.hook(guard, "/allow"))
	s.awaitSigned(guard, "")
	env.Up.Apply(s.hook(guard, "/deny"))
	s.awaitRefusal("tea says no")

	t.Log("the Pod's CA changes, and an injector writes it")
	s.caBundle = certify(t, s.server, hookHost)
	s.awaitRefusal("certificate signed by unknown authority")
	for ref, path := range map[string]string{guard: "/webhooks/0", signer: "/webhooks/0", gadgets: "/spec/conversion/webhook"} {
		env.Up.Kubectl("patch", ref, "--type=json", "--patch", fmt.Sprintf(`[{"op": "add", "path": "%s/clientConfig/caBundle", "value": %q}]`, path, s.caBundle))
	}
	s.awaitAll("tea")

	t.Log("the gateway's CA changes")
	rotated := base64.StdEncoding.EncodeToString(gateway.RotateCertificate())
	env.Up.Await(guardTwin, harness.Field(".webhooks[0].clientConfig.caBundle", rotated))
	env.Up.Await(gadgets, harness.Field(".spec.conversion.webhook.clientConfig.caBundle", rotated))
	s.awaitAll("tea")

	t.Log("the manifest is applied again, in both ways and by several managers, with no conflict")
	file := env.File("crd.yaml", s.gadgetCRD())
	for _, how := range []string{"--server-side", "--server-side=false", "--server-side"} {
		env.Up.Kubectl("apply", how, "-f", file)
	}
	before := env.Up.Kubectl("get", gadgets, "-o", "jsonpath={.metadata.resourceVersion}")
	env.Up.Kubectl("patch", gadgets, "--field-manager=injector", "--type=merge", "--patch",
		fmt.Sprintf(`{"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": %q}}}}}`, s.caBundle))
	env.Up.Expect(gadgets, harness.Field(".metadata.resourceVersion", before))
	env.Up.Kubectl("apply", "--server-side", "--field-manager=another", "-f", file)
	s.awaitConverted("tea")

	t.Log("the Service goes, and then comes back")
	s.up.Delete("service/hook")
	s.awaitRestored()
	s.up.AwaitGone("service/hook")
	s.up.Apply(hookWorkload)
	s.awaitAll("tea")

	t.Log("another CRD comes, and then all is uninstalled")
	gizmoCRD := strings.NewReplacer("gadget", "gizmo", "Gadget", "Gizmo").Replace(s.gadgetCRD())
	// A kind that leaves kcp 0.26 right after it came would stop the garbage collectors of other tests' workspaces.
	env.WithNewWorkspace().Up.Apply(gizmoCRD)
	env.Up.Apply(gizmoCRD)
	env.Up.Await("crd/gizmos.example.com", harness.Contains(`.metadata.annotations.kcp-syncer\.dev/conversion`, `"path":"/convert"`))
	env.Up.Kubectl("delete", guard, signer, gadgets, "crd/gizmos.example.com")
	env.Up.AwaitOutput("kcp-syncer-admission 0-kcp-syncer-defaults", "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations", "-o", "jsonpath={.items[*].metadata.name}")
}

func TestWebhooksFollowTheirPodsToAnotherCluster(t *testing.T) {
	env := harness.New(t)
	gateway, west := env.StartWebhookGateway(), env.WithTarget("west")
	env.StartAgent(gateway.AgentFlags(hookResources)...)
	west.StartAgent(gateway.AgentFlags(hookResources)...)
	s := newHookShop(t, env, "tea")
	s.installAll("tea")

	// A Pod that has run does not move, so a new one stands for a Deployment's.
	s.Mapped("shop").Kubectl("delete", "pod/hook", "--force")
	s.up.Kubectl("delete", "pod/hook", "--ignore-not-found")
	east := s.Mapped("shop")
	west.Place("shop")
	east.AwaitGone("ns/" + east.Namespace)
	moved := newHookShop(t, west, "coffee")
	env.Up.Apply(moved.hook(guard, "/deny") + "\n---\n" + moved.hook(signer, "/sign") + "\n---\n" + moved.gadgetCRD())
	moved.awaitAll("coffee")

	env.Up.AwaitOutput("west west west", "get", "validatingwebhookconfigurations,mutatingwebhookconfigurations", "-l", "kcp-syncer.dev/twin",
		"--field-selector=metadata.name!=kcp-syncer-admission,metadata.name!=0-kcp-syncer-defaults", "-o", `jsonpath={.items[*].metadata.labels.kcp-syncer\.dev/twin}`)
	env.Up.Expect(guard, muted)
}

func TestWebhookDoesNotBlockItsOwnPod(t *testing.T) {
	env := harness.New(t)
	env.StartAgent(env.StartWebhookGateway().AgentFlags(hookResources)...)
	s := &hookShop{Env: env, t: t, up: env.Up.In("shop"), node: startLogNode(t, env), server: startWebhook(t, "tea")}
	s.caBundle = certify(t, s.server, hookHost)
	env.Up.Kubectl("create", "namespace", "shop")
	s.up.Apply(hookWorkload)
	env.Up.Apply(s.hook(guard, "/deny"))
	env.Up.Kubectl("patch", guard, "--type=json", "--patch", `[{"op": "remove", "path": "/webhooks/0/objectSelector"}, {"op": "add", "path": "/webhooks/0/rules/0",
  "value": {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods", "pods/*", "services"], "operations": ["CREATE", "UPDATE", "CONNECT"]}}]`)
	s.up.AwaitRefusal("failed calling webhook", "label", "--dry-run=server", "pod/hook", "by=person")

	env.Place("shop")
	s.startPod("hook")
	s.up.AwaitRefusal("tea says no", "label", "pod/hook", "by=person") // This person has the agent's user name.
	env.Up.AwaitWarning(guard, "is not called for the Pods that a cluster's controllers make")
	env.Up.AwaitWarning(guard, "exec, attach and port-forward")
	env.Up.Await(eastTarget, harness.Field(".status.failures", ""))

	s.up.Delete("pod/hook")
	s.Mapped("shop").Kubectl("delete", "pod/hook", "--force", "--ignore-not-found")
	s.up.AwaitGone("pod/hook")
}

func TestRegisteredAgentServesWebhooksUntilUnregistered(t *testing.T) {
	t.Parallel()
	for _, force := range []bool{false, true} {
		t.Run(fmt.Sprint("force=", force), func(t *testing.T) {
			r := newRegistration(t, harness.New(t))
			gateway := r.StartWebhookGateway()
			r.install(gateway.AgentFlags(hookResources, "--mirror=", "--serve-only=")...)
			agent := r.start("--gateway-ca-file=" + gateway.CertFile)
			s := newHookShop(t, r.Env, "tea")
			s.installAll("tea")
			expectNoRefusal(t, agent)

			command := []string{"unregister", "east", "--from-kubeconfig", r.Up.Kubeconfig}
			declineUnregister(t, r.Env, command, "guard", "signer", "gadgets.example.com")
			if force {
				// The finalizer of this Pod can be removed only past a hook that no longer answers.
				r.Up.Kubectl("patch", guard, "--type=json", "--patch", `[{"op": "remove", "path": "/webhooks/0/objectSelector"},
  {"op": "add", "path": "/webhooks/0/rules/0/resources", "value": ["pods"]}, {"op": "add", "path": "/webhooks/0/rules/0/operations", "value": ["UPDATE"]}]`)
				r.Up.Await(guardTwin, harness.Field(".webhooks[0].rules[0].resources[0]", "pods"))
				agent.Kill()
				r.Up.Delete(signerTwin) // That leaves a mute by itself.
				command = append(command, "--force")
			} else {
				s.Mapped("shop").Kubectl("delete", "pod/hook", "--force")
			}
			acceptUnregister(t, r.Env, command)
			s.awaitRestored()
			s.up.Expect("pod/hook", harness.Field(".metadata.finalizers", ""))

			// Only a cluster can bring the converter back.
			r.Up.Expect("ns/kcp-syncer", harness.Field(".metadata.deletionTimestamp", ""))
			r.register()
		})
	}
}

func TestWebhookOnEverythingGetsItsTwin(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	gateway := r.StartWebhookGateway()
	r.install(gateway.AgentFlags(hookResources, "--mirror=", "--serve-only=")...)
	r.start("--gateway-ca-file=" + gateway.CertFile)
	s := newHookShop(t, r.Env, "tea")
	r.Up.Await(eastTarget, harness.Condition("Webhooks", "True"))
	r.Up.Apply(strings.NewReplacer(`objectSelector: {matchLabels: {hook: guard}},`, "",
		`apiGroups: [""], apiVersions: [v1], resources: [configmaps]`, `apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]`).Replace(s.hook(guard, "/deny")))
	s.awaitRefusal("tea says no")
}

func TestWebhookNeedsTheRightsOfTheGateway(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	r.install(hookResources, "--mirror=", "--serve-only=")
	r.start(r.StartWebhookGateway().AgentFlags()...)
	r.Place("shop").Apply(hookWorkload)
	r.Up.Apply((&hookShop{}).hook(guard, "/deny"))
	r.Up.AwaitWarning(guard, "run syncer register east --upgrade")
	r.Up.Expect(guard, unmuted)
}
