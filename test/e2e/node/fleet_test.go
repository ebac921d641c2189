package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// applyPlacement defines one, and waits until some targets take part.
func applyPlacement(env *harness.Env, name, spec string, targets ...string) {
	for _, target := range targets {
		env.Up.Await("synctargets/"+target, harness.Field(".status.placement.takesPart", "true"))
	}
	env.Up.AwaitServed("placements.kcp-syncer.dev")
	env.Up.Apply(fmt.Sprintf(`{apiVersion: kcp-syncer.dev/v1alpha1, kind: Placement, metadata: {name: %s}, spec: {%s}}`, name, spec))
}

func TestHelmAndKubectlSpanTwoClusters(t *testing.T) {
	env := harness.New(t)
	gateway := env.StartGateway()
	for _, target := range []*harness.Env{env, env.WithTarget("west")} {
		target.StartAgent(gateway.AgentFlags("--resources=deployments,services,jobs", "--mirror=pods,replicasets,events")...)
	}
	for mode, replicas := range map[string]int{"Each": 1, "Split": 2} {
		name := strings.ToLower(mode)
		applyPlacement(env, name, "mode: "+mode, "east", "west")
		for _, helm := range []string{"helm", "helm4"} {
			t.Run(mode+" with "+helm, func(t *testing.T) {
				t.Parallel()
				env, namespace := env.For(t), name+"-"+helm
				env.Up.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s, labels: {kcp-syncer.dev/placement: %s}}}`, namespace, name))
				user := env.Connect(gateway.Through(env.Up.Access)).In(namespace)
				for _, edition := range []string{"first", "second"} {
					if _, err := lab.Output(env.Lab.Command(env.Lab.Bin(helm), "upgrade", "--install", "shop", "testdata/shop", "--no-hooks",
						"--wait", "--timeout="+harness.Patience.String(), "--namespace="+namespace, "--kubeconfig="+user.Kubeconfig,
						fmt.Sprintf("--set=image=%s,edition=%s,replicas=%d", lab.BusyboxImage, edition, replicas))); err != nil {
						t.Fatal(err)
					}
					for _, target := range []string{"east", "west"} {
						down := env.Down.In(namespace + "-" + env.Up.Get("synctargets/"+target).Field(".status.origin"))
						down.Expect("deployment/web", harness.Contains(".spec.template.spec.containers[0].env[*].value", edition),
							harness.Field(".status.updatedReplicas", "1"), harness.Condition("Available", "True"))
					}
				}
				expectPodOfEachCluster(t, user)
			})
		}
	}
}

func expectPodOfEachCluster(t *testing.T, user *harness.Side) {
	var pods []string
	harness.Eventually(t, "only the new Pods are left", func() error {
		if pods = strings.Fields(user.Kubectl("get", "pods", "-o", "name")); len(pods) != 2 {
			return fmt.Errorf("there are %v", pods)
		}
		return nil
	})
	holders := map[string]bool{}
	for _, pod := range pods {
		holders[user.Await(pod, harness.Condition("Ready", "True")).Field(".metadata.finalizers")] = true
		user.AwaitOutput("second", "logs", pod)
		harness.Equal(t, "the host", "pod/"+user.Kubectl("exec", pod, "--", "hostname"), pod)
		harness.Eventually(t, "the Pod's Events show", func() error {
			if events := user.Kubectl("events", "--for", pod); !strings.Contains(events, "Started") {
				return fmt.Errorf("they are %q", events)
			}
			return nil
		})
	}
	harness.Equal(t, "the number of clusters with a Pod", len(holders), 2)
}
