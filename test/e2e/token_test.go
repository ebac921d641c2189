package e2e

import (
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestTokenIsBoundToTheAnchor(t *testing.T) {
	env := harness.New(t)
	agent := env.StartAgent("--resources=deployments", "--token-lifetime=2h")
	up := env.Place("shop")
	up.Kubectl("create", "serviceaccount", "clerk")
	up.Kubectl("create", "role", "reader", "--verb=get", "--resource=serviceaccounts")
	up.Kubectl("create", "rolebinding", "reader", "--role=reader", "--serviceaccount=shop:clerk")
	up.Apply(deploymentWith("web", `{serviceAccountName: clerk, containers: [{name: app, image: a}]}`))

	files := env.Mapped("shop").Credentials("deployment/web", podTemplate)
	token := files.SecretData("token")
	claims := harness.ClaimsOf(t, token)
	harness.Equal(t, "the subject", claims.Subject, "system:serviceaccount:shop:clerk")
	harness.Equal(t, "the lifetime in seconds", claims.Expiry-claims.IssuedAt, 7200)
	up.Expect("secret/"+claims.Kubernetes.Secret.Name,
		harness.Contains(".metadata.name", "kcp-syncer-"),
		harness.Field(".metadata.ownerReferences[*].uid", string(up.Get("synctarget/east").GetUID())))

	// The address has no workspace in it, as in a Pod.
	pod := env.Connect(lab.Access{URL: env.KCP.URL, CA: []byte(files.SecretData("ca.crt")), Token: token}).In(files.SecretData("namespace"))
	pod.Await("serviceaccount/clerk", harness.Field(`.metadata.annotations.kcp\.io/cluster`, env.Workspace.LogicalCluster))

	agent.Stop()
	up.Delete("synctarget/east")
	harness.Eventually(t, "kcp rejects the token", func() error {
		if _, err := pod.TryGet("serviceaccount/clerk"); !apierrors.IsUnauthorized(err) {
			return fmt.Errorf("the error is %w, want 401", err)
		}
		return nil
	})
}

func TestWorkloadsGetTheirOwnAddressOfKCP(t *testing.T) {
	env := harness.New(t)
	// Any certificate will do that is not kcp's.
	ca := string(env.Down.CA)
	env.StartAgent("--resources=deployments", "--workload-server=https://kcp.example:8443", "--workload-ca-file="+env.File("ca.crt", ca))
	env.Place("shop").Apply(deployment("web", "web:1"))

	down := env.Mapped("shop")
	down.Await("deployment/web",
		harness.Field(variable(podTemplate+".containers[0]", "KUBERNETES_SERVICE_HOST"), "kcp.example"),
		harness.Field(variable(podTemplate+".containers[0]", "KUBERNETES_SERVICE_PORT"), "8443"))
	files := down.Credentials("deployment/web", podTemplate)
	harness.Equal(t, "ca.crt", files.SecretData("ca.crt"), ca)

	kubeconfig, err := clientcmd.Load([]byte(files.SecretData("kubeconfig")))
	if err != nil {
		t.Fatal(err)
	}
	current := kubeconfig.Contexts[kubeconfig.CurrentContext]
	harness.Includes(t, "the server", kubeconfig.Clusters[current.Cluster].Server, "https://kcp.example:8443/clusters/")
	harness.Equal(t, "the token file", kubeconfig.AuthInfos[current.AuthInfo].TokenFile, harness.CredentialsDir+"/token")
	harness.Equal(t, "the namespace", current.Namespace, "shop")
}
