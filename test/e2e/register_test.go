package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// registration is an agent's installation in a namespace of its own.
type registration struct {
	*harness.Env
	t    *testing.T
	home *harness.Side
}

func newRegistration(t *testing.T, env *harness.Env) registration {
	return registration{env, t, env.Down.In("agent-" + string(env.Up.Get("ns/default").GetUID()))}
}

func (r registration) run(flags ...string) harness.Result {
	return r.Syncer(append([]string{
		"register", r.Target, "--from-kubeconfig", r.Up.Kubeconfig, "--image=syncer:test", "--agent-namespace", r.home.Namespace,
	}, flags...)...)
}

// register returns the manifests.
func (r registration) register(flags ...string) string {
	r.t.Helper()
	result := r.run(flags...)
	if result.Code != 0 {
		r.t.Fatalf("register %q failed: %s", flags, result.Stderr)
	}
	return result.Stdout
}

func (r registration) install(flags ...string) {
	r.t.Helper()
	r.Down.In("").Kubectl("apply", "--server-side", "-f", r.File("manifests.yaml", r.register(flags...)))
}

// credential returns the access to the workspace that the cluster has been given.
func (r registration) credential() lab.Access {
	r.t.Helper()
	secrets := r.home.List("secrets", "kcp-syncer.dev/credential="+r.Target)
	config, err := clientcmd.RESTConfigFromKubeConfig([]byte(secrets[0].SecretData("kubeconfig")))
	if err != nil {
		r.t.Fatal(err)
	}
	return lab.Access{URL: config.Host, CA: config.CAData, Token: config.BearerToken}
}

// start runs the agent with the settings and the ServiceAccount of its Pod.
func (r registration) start(flags ...string) *harness.Agent {
	r.t.Helper()
	return r.StartInstalledAgent(r.home, flags...)
}

func (r registration) unregister() {
	r.t.Helper()
	acceptUnregister(r.t, r.Env, []string{"unregister", "east", "--from-kubeconfig", r.Up.Kubeconfig, "--to-kubeconfig", r.Down.Kubeconfig})
}

func (r registration) expectNothingUpstream() {
	r.t.Helper()
	left := r.Up.Kubectl("get", "namespaces,serviceaccounts,secrets,roles,rolebindings,clusterroles,clusterrolebindings,synctargets", "-A", "-o", "name")
	if i := strings.Index(left, "kcp-syncer"); i >= 0 {
		r.t.Errorf("the workspace still has %s", left[i:])
	}
}

func expectNoRefusal(t *testing.T, agent *harness.Agent) {
	t.Helper()
	harness.Equal(t, "the refusals in the agent's log", strings.Join(agent.LogLines(`(?i)forbidden|may not`), "\n"), "")
}

func awaitRevoked(t *testing.T, side *harness.Side) {
	t.Helper()
	harness.Eventually(t, "the credential to be refused", func() error {
		if _, err := side.TryGet("ns/default"); !apierrors.IsUnauthorized(err) {
			return fmt.Errorf("it got %w", err)
		}
		return nil
	})
}

func TestRegisteredAgentNeedsNoOtherRights(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	flags := []string{"--resources=deployments,jobs", "--default"}
	r.install(flags...)
	accountRef := "serviceaccount/kcp-syncer-east-" + string(r.Up.Get(eastTarget).GetUID())
	first, account := r.credential(), r.Up.In("kcp-syncer").Get(accountRef)
	claims := harness.ClaimsOf(t, first.Token)
	harness.Equal(t, "the credential's lifetime", time.Duration(claims.Expiry-claims.IssuedAt)*time.Second, 90*24*time.Hour)

	// A second run replaces nothing, and the first credential goes on working.
	r.install(flags...)
	r.Up.In("kcp-syncer").Expect(accountRef, stillIs(account))
	r.home.Expect("deployment/kcp-syncer-east", harness.Field(".metadata.generation", "1"))
	r.Connect(first).Get("ns/default")
	agent := r.start()

	r.Up.Kubectl("create", "namespace", "shop")
	up := r.Up.In("shop")
	applyDeployments(up, "web", "deleted", "moved")
	up.Apply(jobAround("once", `containers: [{name: app, image: a}]`))
	up.Patch("job/once", `spec: {ttlSecondsAfterFinished: 0}`)
	down := r.Mapped("shop")
	awaitCopies(down, "deployment/web", "deployment/deleted", "deployment/moved", "job/once")
	token := down.Credentials("deployment/web", ".spec.template.spec").SecretData("token")
	harness.Equal(t, "the Pods' identity", harness.ClaimsOf(t, token).Subject, "system:serviceaccount:shop:default")
	down.SetStatus("deployment/web", `{replicas: 1}`)
	up.Await("deployment/web", harness.Field(".status.replicas", "1"))

	up.Delete("deployment/deleted")
	up.Patch("deployment/moved", `metadata: {labels: {kcp-syncer.dev/target: ""}}`)
	up.AwaitGone("deployment/deleted")
	down.AwaitGone("deployment/moved")
	up.Await("deployment/moved", harness.Field(".metadata.finalizers", ""))
	down.SetStatus("job/once", `{succeeded: 1, startTime: "2020-01-01T00:00:00Z", completionTime: "2020-01-01T00:01:00Z",
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True", lastTransitionTime: "2020-01-01T00:01:00Z"}]}`)
	up.AwaitGone("job/once")
	harness.Equal(t, "the cluster's name for the namespace of accounts", r.MappedNamespaces()["kcp-syncer"], "")
	expectNoRefusal(t, agent)

	r.unregister()
	r.expectNothingUpstream()
	r.expectNothingInCluster()
}

func (r registration) expectNothingInCluster() {
	r.t.Helper()
	harness.Equal(r.t, "what is left in the agent's namespace",
		r.home.Kubectl("get", "deployments,services,pdb,configmaps,secrets,serviceaccounts,roles,rolebindings,resourcequotas", "-l", "app.kubernetes.io/name=kcp-syncer", "-o", "name"), "")
	harness.Equal(r.t, "the checkpoints that are left", len(r.home.List("leases", "kcp-syncer.dev/origin")), 0)
	if left := r.Down.Kubectl("get", "clusterroles,clusterrolebindings", "-o", "name"); strings.Contains(left, r.home.Namespace) {
		r.t.Errorf("the cluster still has roles of %s", r.home.Namespace)
	}
}

func TestRegisterWithoutAnAgent(t *testing.T) {
	env := harness.New(t)
	r := newRegistration(t, env)

	t.Run("a mistake or a dry run changes nothing", func(t *testing.T) {
		recorder := env.For(t).Record(env.Up)
		run := func(flags ...string) harness.Result {
			return env.For(t).Syncer(append([]string{"register", "east", "--image=a", "--from-kubeconfig", recorder.Kubeconfig}, flags...)...)
		}
		for flags, remedy := range map[string]string{
			"--resources=rollouts":  "PLURAL.GROUP",
			"--namespaces=shop":     "--to-kubeconfig",
			"--agent-server=kcp:80": "https URL",
			"--namespaces=shop --to-kubeconfig=" + env.Down.Kubeconfig: "create it first",
		} {
			result := run(strings.Fields(flags)...)
			harness.Equal(t, "the output with "+flags, result.Stdout, "")
			harness.Includes(t, "the error", result.Stderr, remedy)
		}
		result := run("--dry-run", "--resources=rollouts.v1alpha1.argoproj.io", "--agent-server=https://kcp.example")
		harness.Includes(t, "the manifests", result.Stdout, "- rollouts\n", "- argoproj.io\n")
		harness.Includes(t, "the plan", result.Stderr, "ServiceAccount kcp-syncer/kcp-syncer-east")
		kubeconfig, _ := base64.StdEncoding.DecodeString(regexp.MustCompile(`kubeconfig: (\S+)`).FindStringSubmatch(result.Stdout)[1])
		harness.Includes(t, "the credential", string(kubeconfig), "token: DRY-RUN\n", "server: https://kcp.example/clusters/")
		for _, request := range recorder.Requests() {
			harness.Equal(t, "the method of "+request.String(), request.Method, http.MethodGet)
		}
	})

	harness.Equal(t, "whether the mapping same has a name server", strings.Contains(r.register("--dry-run", "--namespace-mapping=same"), "kcp-syncer-names-"), false)

	// New settings replace the Pods, and another workspace does not.
	r.install()
	r.install("--workers=3")
	second := r
	second.Env = env.WithNewWorkspace()
	added := second.register("--add")
	harness.Equal(t, "the objects for one more workspace", strings.Count(added, "\nkind: "), 1)
	access := r.Connect(r.credential())
	r.Down.Apply(added)
	r.home.Expect("deployment/kcp-syncer-east", harness.Field(".metadata.generation", "2"))
	both := r.register("--from-kubeconfig", second.Up.Kubeconfig)
	harness.Equal(t, "the credentials for two workspaces", strings.Count(both, "\nkind: Secret"), 2)

	second.unregister()
	second.expectNothingUpstream()
	r.home.Expect("deployment/kcp-syncer-east")
	r.home.Expect("deployment/kcp-syncer-names-east")
	harness.Equal(t, "the credentials left", len(r.home.List("secrets")), 1)

	// The credential dies with its SyncTarget, although another keeps the namespace.
	west := r
	west.Env = env.WithTarget("west")
	west.register()
	access.Get("ns/default")
	r.Up.Delete(eastTarget)
	awaitRevoked(t, access)
	r.Up.Await("ns/kcp-syncer", harness.Field(".metadata.ownerReferences[*].name", "west"), harness.Field(".metadata.deletionTimestamp", ""))
}
