package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/test/harness"
)

// webhookThrough covers a resource that does not exist, so kcp never calls it.
func webhookThrough(kind, name, namespace string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: %sWebhookConfiguration, metadata: {name: %s}, webhooks: [{
  name: %[2]s.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: %s, name: hook}},
  rules: [{apiGroups: [example.com], apiVersions: [v1], resources: [widgets], operations: [CREATE]}]}]}`, kind, name, namespace)
}

func TestWebhookOnASyncedServiceIsNamed(t *testing.T) {
	env := harness.New(t)
	flags := []string{"--resources=services"}
	env.StartAgent(flags...)
	env.Up.Apply(webhookThrough("Validating", "guard", "shop"))
	env.Up.Apply(webhookThrough("Mutating", "filler", "shop"))
	env.Up.Apply(webhookThrough("Validating", "unplaced", "default"))
	for _, up := range []*harness.Side{env.Up, env.Place("shop")} {
		up.Kubectl("create", "service", "clusterip", "hook", "--tcp=443")
	}

	check := func() harness.Result { return env.Syncer(append([]string{"check"}, env.AgentFlags(flags...)...)...) }
	env.Up.Await(eastTarget, harness.Field(".status.failures[*].reason", "WebhookUnreachable WebhookUnreachable"))
	for command, output := range map[string]string{
		"check":  check().Stdout,
		"status": env.Syncer("status", "--from-kubeconfig", env.Up.Kubeconfig).Stdout,
	} {
		harness.Includes(t, command, output, "guard.example.com", "filler.example.com", "shop/hook", `kcp-syncer.dev/target=""`)
		harness.Equal(t, "whether "+command+" names the webhook of an unplaced Service", strings.Contains(output, "unplaced.example.com"), false)
	}
	env.Up.AwaitWarning("validatingwebhookconfiguration/guard", "keep the webhook's Deployment upstream")

	env.Up.Delete("validatingwebhookconfiguration/guard")
	env.Up.Delete("mutatingwebhookconfiguration/filler")
	env.Up.Await(eastTarget, harness.Field(".status.failures", ""))
	harness.Includes(t, "check after the remedy", check().Stdout, "ok    webhooks")
}

func TestServeOnlyAPIsExistAndStayEmpty(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	served := []string{"limitranges", "endpoints", "nodes", "ingressclasses", "storageclasses", "priorityclasses"}
	r.install("--resources=deployments", "--mirror=pods,events", "--serve-only="+strings.Join(config.Default().ServeOnly, ","))
	agent := r.start("--mirror=pods,events", "--serve-only="+strings.Join(served, ","))
	r.Up.AwaitServed(served...)

	up := r.Place("shop")
	applyDeployments(up, "first")
	down := r.Mapped("shop")
	down.Apply(`{apiVersion: v1, kind: LimitRange, metadata: {name: theirs}, spec: {limits: []}}`)
	r.Down.Get("priorityclass/system-node-critical")
	harness.Equal(t, "what upstream has", up.Kubectl("get", strings.Join(served, ","), "-A", "-o", "name"), "")

	up.Apply(`{apiVersion: v1, kind: LimitRange, metadata: {name: ours}, spec: {limits: []}}`)
	applyDeployments(up, "later")
	down.Await("deployment/later")
	down.ExpectAbsent("limitrange/ours")
	up.ExpectAbsent("limitrange/theirs")
	expectNoRefusal(t, agent)
}
