package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestAllWorksThroughTheFrontProxyOnASecondShard(t *testing.T) {
	env := harness.New(t).WithShardedKCP(lab.AcceptsServiceAccounts)
	stored := "/clusters/" + env.Workspace.LogicalCluster + "/api/v1/namespaces/default"
	harness.Equal(t, "the second shard's error for the workspace", env.KCP.Shards[1].Probe(stored), nil)
	harness.Refused(t, "the workspace on the root shard", env.KCP.Shards[0].Probe(stored), "404")

	gateway, r := env.StartWebhookGateway(), newRegistration(t, env)
	r.install(gateway.AgentFlags("--resources=deployments,pods,services")...)
	credential := r.credential()
	harness.Includes(t, "the agent's address of kcp", credential.URL, env.KCP.URL+"/clusters/")
	harness.Includes(t, "the agent's user", harness.ClaimsOf(t, credential.Token).Subject, "system:serviceaccount:kcp-syncer:")
	asAgent := env.Connect(credential)
	asAgent.Get("ns/default")
	agent := r.start("--gateway-ca-file=" + gateway.CertFile)

	t.Log("a Deployment goes down, and its status comes up")
	up := env.Place("shop")
	up.Kubectl("create", "serviceaccount", "clerk")
	up.Kubectl("create", "role", "reader", "--verb=get", "--resource=deployments,pods,pods/log")
	up.Kubectl("create", "role", "forwarder", "--verb=create", "--resource=pods/portforward")
	up.Kubectl("create", "rolebinding", "forwarder", "--role=forwarder", "--serviceaccount=shop:clerk")
	up.Kubectl("create", "rolebinding", "reader", "--role=reader", "--serviceaccount=shop:clerk")
	up.Apply(deploymentWith("web", `{serviceAccountName: clerk, containers: [{name: app, image: a}]}`))
	down := env.Mapped("shop")
	files := down.Credentials("deployment/web", podTemplate)
	down.SetStatus("deployment/web", `{replicas: 1}`)
	up.Await("deployment/web", harness.Field(".status.replicas", "1"))

	t.Log("its Pod talks to kcp")
	clerk := inClusterAccess(down.Get("deployment/web"), files)
	harness.Equal(t, "the Pod's address of kcp", clerk.URL, env.KCP.URL)
	for way, pod := range map[string]*harness.Side{"as in a cluster": env.Connect(clerk), "by kubeconfig": env.Connect(kubeconfigAccess(t, files))} {
		pod.In("shop").Await("deployment/web", harness.Field(`.metadata.annotations.kcp\.io/cluster`, env.Workspace.LogicalCluster))
		_, err := pod.In("shop").TryGet("serviceaccount/clerk")
		harness.Refused(t, "a read without the right, "+way, err, `User "system:serviceaccount:shop:clerk" cannot get`)
	}

	t.Log("kcp calls webhooks")
	s := newHookShop(t, env, "tea")
	s.installAll("tea")

	t.Log("the gateway serves logs, and lends nobody the certificate in its kubeconfig")
	log := s.node.run(env, "shop", "till")
	for _, access := range []lab.Access{clerk, kubeconfigAccess(t, files)} {
		user := env.Connect(gateway.Through(access)).In("shop")
		user.AwaitOutput(log, "logs", "till")
		user.AwaitRefusal("cannot get", "get", "serviceaccount/clerk")
	}
	up.Kubectl("create", "serviceaccount", "stranger")
	stranger := lab.Access{URL: env.Up.URL, Token: up.Kubectl("create", "token", "stranger")}
	harness.Refused(t, "a stranger's read of the log", gateway.Through(stranger).Probe("/api/v1/namespaces/shop/pods/till/log"), "403")
	expectNoRefusal(t, agent)

	t.Log("the workspace's shard restarts")
	forwarded := s.forwardPort(gateway.Through(kubeconfigAccess(t, files)))
	expectOutageDuringRestart(t, env.KCP.Shards[1].Server, gateway.Through(kubeconfigAccess(t, files)), "/api/v1/namespaces/shop/pods/till")
	up.Patch("deployment/web", `spec: {replicas: 2}`)
	down.Await("deployment/web", harness.Field(".spec.replicas", "2"))
	expectEcho(t, forwarded)
	harness.Equal(t, "the tunnels that have closed", strings.Count(gateway.Log(), "Tunnel closed"), 0)

	t.Log("unregister")
	for _, pod := range []string{"pod/hook", "pod/till"} {
		// No kubelet would end them.
		down.SetStatus(pod, `{phase: Succeeded}`)
		up.Await(pod, harness.Field(".status.phase", "Succeeded"))
	}
	r.unregister()
	down.ExpectAbsent("deployment/web")
	up.Expect("deployment/web", harness.Field(".metadata.finalizers", ""))
	s.awaitRestored()
	env.Up.ExpectAbsent(eastTarget)
	r.expectNothingInCluster()
	// Without the lookup, 0.32 still takes the token of the deleted account, but its rights are gone.
	harness.Eventually(t, "kcp refuses the agent's credential", func() error {
		if _, err := asAgent.TryGet("ns/default"); !apierrors.IsUnauthorized(err) && !apierrors.IsForbidden(err) {
			return fmt.Errorf("the error is %w, want 401 or 403", err)
		}
		return nil
	})
}

// inClusterAccess is what a client makes of a Pod's variables and mounted files.
func inClusterAccess(deployment, files harness.Object) lab.Access {
	value := func(name string) string { return deployment.Field(variable(podTemplate+".containers[0]", name)) }
	return lab.Access{
		URL: "https://" + net.JoinHostPort(value("KUBERNETES_SERVICE_HOST"), value("KUBERNETES_SERVICE_PORT")),
		CA:  []byte(files.SecretData("ca.crt")), Token: files.SecretData("token"),
	}
}

// kubeconfigAccess follows the kubeconfig among a Pod's mounted files, which refers to the others.
func kubeconfigAccess(t *testing.T, files harness.Object) lab.Access {
	t.Helper()
	config, err := clientcmd.Load([]byte(files.SecretData("kubeconfig")))
	if err != nil {
		t.Fatal(err)
	}
	mounted := func(path string) string {
		return files.SecretData(strings.TrimPrefix(path, harness.CredentialsDir+"/"))
	}
	current := config.Contexts[config.CurrentContext]
	cluster := config.Clusters[current.Cluster]
	return lab.Access{URL: cluster.Server, CA: []byte(mounted(cluster.CertificateAuthority)), Token: mounted(config.AuthInfos[current.AuthInfo].TokenFile)}
}
