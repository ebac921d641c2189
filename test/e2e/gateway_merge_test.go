package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/test/harness"
)

func TestGatewayMergesStrategicPatches(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments")
	env.Place("shop")
	user := env.Connect(env.StartGateway().Through(env.Up.Access)).In("shop")
	const containers = podTemplate + ".containers"
	apply := func(user *harness.Side, name, containers string) {
		user.Kubectl("apply", "-f", env.File("web.yaml", deploymentWith(name, "{containers: ["+containers+"]}")))
	}

	t.Run("set image and apply", func(t *testing.T) {
		user := user.For(t)
		apply(user, "web", `{name: app, image: "a:1", env: [{name: A, value: a}, {name: B, value: b}]}, {name: side, image: "s:1"}`)
		user.Kubectl("set", "image", "deployment/web", "side=s:2")
		user.Expect("deployment/web", harness.Field(containers+"[*].image", "a:1 s:2"), harness.Field(containers+"[0].env[*].name", "A B"))

		user.Kubectl("set", "env", "deployment/web", "--containers=app", "C=c")
		apply(user, "web", `{name: app, image: "a:2", env: [{name: A, value: a}]}, {name: side, image: "s:2"}`)
		user.Expect("deployment/web", harness.Field(containers+"[*].image", "a:2 s:2"), harness.Field(containers+"[0].env[*].name", "A C"))
		env.For(t).Mapped("shop").Await("deployment/web", harness.Field(containers+"[*].image", "a:2 s:2"))
	})
	t.Run("a dry run and an outdated version change nothing", func(t *testing.T) {
		user := user.For(t)
		apply(user, "still", `{name: app, image: "a:1"}, {name: side, image: "s:1"}`)
		harness.Equal(t, "the dry run's images", user.Kubectl("set", "image", "deployment/still", "side=s:2", "--dry-run=server",
			"-o=jsonpath={"+containers+"[*].image}"), "a:1 s:2")
		_, err := user.TryKubectl("patch", "deployment/still", `-p={"metadata": {"resourceVersion": "1"}, "spec": {"replicas": 7}}`)
		harness.Refused(t, "a patch of an old version", err, "has been modified")
		user.Expect("deployment/still", harness.Field(containers+"[*].image", "a:1 s:1"), harness.Field(".metadata.generation", "1"))
	})
	t.Run("a deep patch is refused", func(t *testing.T) {
		const depth = 9000
		_, err := user.For(t).Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace("shop").Patch(t.Context(), "web",
			types.StrategicMergePatchType, []byte(strings.Repeat(`{"a":`, depth)+"1"+strings.Repeat("}", depth)), metav1.PatchOptions{})
		harness.Refused(t, "the patch", err, "nested more than 100 levels deep")
	})
	t.Run("concurrent patches all hold", func(t *testing.T) {
		user, names := user.For(t), strings.Fields("a b c d e f g h")
		apply(user, "busy", "{name: "+strings.Join(names, ", image: old}, {name: ")+", image: old}")
		deployments := user.Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace("shop")
		var writers sync.WaitGroup
		for _, name := range names {
			writers.Go(func() {
				patch := fmt.Appendf(nil, `{"spec": {"template": {"spec": {"containers": [{"name": %[1]q, "image": %[1]q}]}}}}`, name)
				if _, err := deployments.Patch(t.Context(), "busy", types.StrategicMergePatchType, patch, metav1.PatchOptions{}); err != nil {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		images := strings.Fields(user.Get("deployment/busy").Field(containers + "[*].image"))
		slices.Sort(images)
		harness.Equal(t, "the images", fmt.Sprint(images), fmt.Sprint(names))
	})
	t.Run("a write to the status stores its annotations, and no spec", func(t *testing.T) {
		user := user.For(t)
		apply(user, "noted", `{name: app, image: "a:1"}`)
		const patch = `-p={"metadata": {"annotations": {"note": "a"}}, "spec": {"replicas": 7}, "status": {"collisionCount": 3}}`
		const fields = "-o=jsonpath={.metadata.annotations.note} {.spec.replicas} {.status.collisionCount}"
		harness.Equal(t, "the dry run", user.Kubectl("patch", "deployment/noted", "--subresource=status", patch, fields, "--dry-run=server"), "a 1 3")
		user.Expect("deployment/noted", harness.Field(".metadata.annotations.note", ""))
		user.Kubectl("patch", "deployment/noted", "--subresource=status", patch)
		user.Expect("deployment/noted", harness.Field(".metadata.annotations.note", "a"), harness.Field(".spec.replicas", "1"))

		user.Kubectl("create", "serviceaccount", "reporter")
		user.Kubectl("create", "role", "reporter", "--verb=patch", "--resource=deployments/status")
		user.Kubectl("create", "rolebinding", "reporter", "--role=reporter", "--serviceaccount=shop:reporter")
		access := user.Access
		access.Token = user.Kubectl("create", "token", "reporter")
		deployments := env.For(t).Connect(access).Dynamic.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace("shop")
		harness.Eventually(t, "one who may write only the status has done so", func() error {
			_, err := deployments.Patch(t.Context(), "noted", types.MergePatchType, []byte(`{"metadata": {"annotations": {"note": "b"}}}`), metav1.PatchOptions{}, "status")
			return err
		})
		user.Expect("deployment/noted", harness.Field(".metadata.annotations.note", "a"))
	})
	t.Run("a patch with no merge key is refused", func(t *testing.T) {
		_, err := user.For(t).TryKubectl("patch", "deployment/web", `-p={"spec": {"template": {"spec": {"containers": [{"image": "nameless"}]}}}}`)
		harness.Refused(t, "the patch", err, "the patch cannot be merged")
	})
}
