package node

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// clerk may read and write the ConfigMaps of its namespace, and nothing else.
const clerk = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: clerk}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: clerk}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get, create]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: clerk}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: clerk}
subjects: [{kind: ServiceAccount, name: clerk, namespace: shop}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: order}, data: {item: tea}}`

// web copies the order into a receipt, and then stays up. It takes an identity and an image.
const web = `
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {kcp-syncer.dev/identity: %s}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: clerk
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: %s
        command:
        - sh
        - -ec
        - |
          item=$(kubectl get configmap order -o jsonpath={.data.item})
          kubectl create configmap receipt --from-literal item=$item --from-literal pod=$HOSTNAME
          sleep infinity`

// shop is a running Pod of web, seen from both sides.
type shop struct {
	up, down *harness.Side
	pod      string
}

func openShop(t *testing.T, env *harness.Env, identity string) shop {
	t.Helper()
	up := env.Place("shop")
	up.Apply(clerk)
	up.Apply(fmt.Sprintf(web, identity, lab.KubectlImage))
	harness.Includes(t, "rollout status",
		up.Kubectl("rollout", "status", "deployment/web", "--timeout="+harness.Patience.String()), "successfully rolled out")
	receipt := up.Await("configmap/receipt", harness.Field(".data.item", "tea"))
	return shop{up: up, down: env.Mapped("shop"), pod: "pod/" + receipt.Field(".data.pod")}
}

// run runs a shell command in the Pod.
func (s shop) run(command string) string {
	return s.down.Kubectl("exec", s.pod, "--", "sh", "-c", command)
}

func (s shop) token() string { return s.run("cat " + harness.CredentialsDir + "/token") }

func TestProgramUsesInClusterConfiguration(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments")
	s := openShop(t, env, "upstream")
	harness.Equal(t, "$KUBECONFIG", s.run("echo $KUBECONFIG"), "")
	s.down.ExpectAbsent("configmap/receipt")

	harness.Includes(t, "kcp's answer to a request for Secrets", s.run("kubectl get secrets 2>&1 || true"),
		"Forbidden", `User "system:serviceaccount:shop:clerk"`, `namespace "shop"`)
	harness.Includes(t, "kcp's answer for another namespace", s.run("kubectl -n default get configmap order 2>&1 || true"), "Forbidden")

	expectNoClusterCredential(t, env, s)

	s.up.Delete("deployment/web")
	s.up.AwaitGone("deployment/web")
	s.down.AwaitGone(s.pod)
}

func expectNoClusterCredential(t *testing.T, env *harness.Env, s shop) {
	s.down.Expect(s.pod,
		harness.Field(".spec.automountServiceAccountToken", "false"),
		harness.Field(".spec.volumes[*].projected.sources[*].serviceAccountToken", ""),
		harness.Field(".spec.containers[*].volumeMounts[*].mountPath", harness.CredentialsDir))
	harness.Equal(t, "the mounted files",
		strings.Join(strings.Fields(s.run("ls "+harness.CredentialsDir)), " "), "ca.crt kubeconfig namespace token")

	access := env.Down.Access
	access.Token = s.token()
	_, err := env.Connect(access).TryKubectl("get", "--raw", "/api")
	harness.Refused(t, "using the Pod's token in the cluster", err, "You must be logged in")
}

func TestProgramUsesTheInjectedKubeconfig(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=deployments")
	s := openShop(t, env, "kubeconfig")
	harness.Equal(t, "$KUBECONFIG", s.run("echo $KUBECONFIG"), harness.CredentialsDir+"/kubeconfig")

	// Without these variables kubectl cannot fall back on in-cluster configuration.
	harness.Equal(t, "the order",
		s.run("unset KUBERNETES_SERVICE_HOST KUBERNETES_SERVICE_PORT; kubectl get configmap order -o jsonpath={.data.item}"), "tea")
}
