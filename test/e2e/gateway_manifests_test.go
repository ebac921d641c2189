package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestGatewayChartMeetsPodSecurityRestricted(t *testing.T) {
	env := harness.New(t)
	namespace := "gateway-" + env.Target
	// Only Pods are refused. For a Deployment the cluster warns, and kubectl is told to fail on that.
	env.Down.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {
  pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: restricted}}}`, namespace))
	cluster := env.Down.In(namespace)

	harness.Eventually(t, "a warning about an unrestricted Deployment", func() error {
		_, err := cluster.TryKubectl("create", "deployment", "plain", "--image=plain", "--dry-run=server", "--warnings-as-errors")
		if err == nil || !strings.Contains(err.Error(), "would violate PodSecurity") {
			return fmt.Errorf("kubectl's error is %v", err) //nolint:errorlint // It may be nil.
		}
		return nil
	})
	manifests, err := lab.Output(env.Lab.Command(env.Lab.Bin("helm"), "template", "gateway", gatewayChart, "--namespace="+namespace,
		"--set=image=syncer,kcp.server=https://kcp.example,replicas=3"))
	if err != nil {
		t.Fatal(err)
	}
	applied := cluster.Kubectl("apply", "-f", env.File("gateway.yaml", manifests), "--dry-run=server", "--warnings-as-errors")
	harness.Includes(t, "what the cluster accepted", applied, "deployment.apps/", "poddisruptionbudget.policy/", "service/", "configmap/")
	harness.Includes(t, "the manifests", manifests, "replicas: 3\n", "--replicas=3\n",
		"terminationGracePeriodSeconds: 60\n", "--shutdown-delay=10s\n", "--shutdown-timeout=58s\n")
}
