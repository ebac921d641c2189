package e2e

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

const accountsNamespace = "kcp-syncer"

func (r registration) withEnv(env *harness.Env) registration {
	r.Env = env
	return r
}

func (r registration) accountOf(credential lab.Access) string {
	return strings.TrimPrefix(harness.ClaimsOf(r.t, credential.Token).Subject, "system:serviceaccount:"+accountsNamespace+":")
}

// tryAsAgent returns the outcomes of what an agent does: it reads Namespaces and Secrets, and renews an account's token.
func (r registration) tryAsAgent(access lab.Access, account, namespace string) []error {
	client, ctx := corev1client.NewForConfigOrDie(access.Config()), r.t.Context()
	_, global := client.Namespaces().Get(ctx, "default", metav1.GetOptions{})
	_, namespaced := client.Secrets(namespace).List(ctx, metav1.ListOptions{})
	_, renewal := client.ServiceAccounts(accountsNamespace).CreateToken(ctx, account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	return []error{global, namespaced, renewal}
}

func (r registration) awaitWorking(credential lab.Access) {
	r.t.Helper()
	harness.Eventually(r.t, "the credential works", func() error {
		return errors.Join(r.tryAsAgent(credential, r.accountOf(credential), "shop")...)
	})
}

// expectDead waits until the cluster's present credential works, and then requires that an earlier one does not.
// kcp 0.26 looks a token's account up whatever its flags, so a new token of the same name stands in for what a
// later kcp makes of the old one.
func (r registration) expectDead(old lab.Access) {
	r.t.Helper()
	present, accounts, namesake := r.credential(), r.Up.In(accountsNamespace), old
	r.awaitWorking(present)
	harness.Eventually(r.t, "there is a token of the old name", func() (err error) {
		accounts.Apply(accountNamed(r.accountOf(old)))
		namesake.Token, err = accounts.TryKubectl("create", "token", r.accountOf(old))
		return err
	})
	for holder, access := range map[string]lab.Access{"the old credential": old, "its name": namesake} {
		for _, err := range append(r.tryAsAgent(access, r.accountOf(present), "shop"), r.tryAsAgent(access, r.accountOf(old), "stall")...) {
			if !apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) {
				r.t.Errorf("%s is not refused: the error is %v", holder, err)
			}
		}
	}
}

// checkAsAgent returns the output of a check, with the cluster's credential, that must pass.
func (r registration) checkAsAgent(flags ...string) string {
	r.t.Helper()
	result := r.Syncer(append([]string{"check"}, r.AgentFlags(append(flags, "--from-kubeconfig", r.Connect(r.credential()).Kubeconfig)...)...)...)
	if result.Code != 0 {
		r.t.Fatalf("check failed:\n%s%s", result.Stdout, result.Stderr)
	}
	return result.Stdout
}

func TestCommandsFindThatKCPRevokes(t *testing.T) {
	r := newRegistration(t, harness.New(t))
	r.Place("shop")
	harness.Equal(t, "whether kcp revokes", r.expectTruthAboutTokens("--resources=deployments", "--mirror=", "--serve-only="), true)
}

// expectTruthAboutTokens runs check with the agent's rights, then unregister, and holds their words against a Pod's token.
func (r registration) expectTruthAboutTokens(flags ...string) (revoked bool) {
	t, up := r.t, r.Up.In("shop")
	r.install(append(flags, "--token-lifetime=2h")...)
	r.start()
	applyDeployments(up, "web")
	pod := r.Up.Access
	pod.Token = r.Mapped("shop").Credentials("deployment/web", podTemplate).SecretData("token")

	secrets := func() string { return r.Up.Kubectl("get", "secrets", "-A", "-o=jsonpath={.items[*].metadata.uid}") }
	before := secrets()
	checked := r.checkAsAgent(append(flags, "--token-lifetime=2h")...)
	harness.Equal(t, "the Secrets after check", secrets(), before)

	said := r.Syncer("unregister", "east", "--yes", "--from-kubeconfig", r.Up.Kubeconfig, "--to-kubeconfig", r.Down.Kubeconfig)
	harness.Equal(t, "unregister's errors", said.Stderr, "")
	// kcp remembers a token that it has accepted, so this is its first use.
	err := corev1client.NewForConfigOrDie(pod.Config()).RESTClient().Get().AbsPath("/api").Do(t.Context()).Error()
	if apierrors.IsUnauthorized(err) {
		harness.Includes(t, "check's output", checked, "ok    revocation")
		harness.Includes(t, "unregister's output", said.Stdout, "are revoked")
		return true
	}
	harness.Includes(t, "check's output", checked, "warn  revocation", "up to 2h")
	stated := regexp.MustCompile(`does not revoke.* by (\S+ \S+ UTC)`).FindStringSubmatch(said.Stdout)
	if err != nil || stated == nil || strings.Contains(said.Stdout, "revokes") {
		t.Fatalf("a Pod's token gets the error %v, and unregister said:\n%s", err, said.Stdout)
	}
	end, err := time.Parse("2006-01-02 15:04 MST", stated[1])
	if late := end.Sub(time.Unix(harness.ClaimsOf(t, pod.Token).Expiry, 0)); err != nil || late < 0 || late > time.Hour {
		t.Errorf("unregister says %s, which is %s after the token's end: %v", stated[1], late, err)
	}
	return false
}
