package node

import (
	"context"
	"fmt"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// gatewayShop is a namespace with the running Pod web, seen through a gateway.
type gatewayShop struct {
	env     *harness.Env
	gateway *harness.Gateway
	user    *harness.Side
}

func (s gatewayShop) in(t *testing.T) gatewayShop {
	s.env, s.user = s.env.For(t), s.user.For(t)
	return s
}

func TestGatewayRefusals(t *testing.T) {
	env := harness.New(t)
	gateway := env.StartGateway()
	env.StartAgent(gateway.AgentFlags("--resources=pods")...)
	env.Place("shop").Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {terminationGracePeriodSeconds: 1,
  containers: [{name: app, image: "` + lab.BusyboxImage + `", command: [sh, -c, "echo open; sleep infinity"]}]}}`)
	s := gatewayShop{env, gateway, env.Connect(gateway.Through(env.Up.Access)).In("shop")}
	s.user.AwaitOutput("open", "logs", "web")

	t.Run("no token", func(t *testing.T) { expectGatewayNeedsToken(t, s.in(t)) })
	t.Run("rights", func(t *testing.T) { expectGatewayAsksKCP(t, s.in(t)) })
	t.Run("another workspace", func(t *testing.T) { expectGatewayKeepsWorkspacesApart(t, s.in(t)) })
	t.Run("an agent claims another's name", func(t *testing.T) { expectGatewayChecksAgents(t, s.in(t)) })
	t.Run("impersonation", func(t *testing.T) {
		harness.Refused(t, "a log as a user with no rights", s.in(t).tryRawAs(t, "nobody", "log"), "forbidden")
	})
}

// gatewayRights takes the name of a ServiceAccount in the default namespace, and its rules.
const gatewayRights = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s}, rules: [%[2]s]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: default}]}`

func tokenWithRules(env *harness.Env, name, rules string) string {
	env.Up.Apply(fmt.Sprintf(gatewayRights, name, rules))
	return env.Up.Kubectl("create", "token", name)
}

func (s gatewayShop) withToken(token string) gatewayShop {
	s.user = s.env.Connect(lab.Access{URL: s.user.URL, CA: s.user.CA, Token: token}).In("shop")
	return s
}

// tryRaw asks for a subresource of web without first reading the Pod, as kubectl logs would.
func (s gatewayShop) tryRaw(t *testing.T, subresource string) error {
	return s.tryRawAs(t, "", subresource)
}

func (s gatewayShop) tryRawAs(t *testing.T, user, subresource string) error {
	config := s.user.Config()
	config.Impersonate.UserName = user
	return kubernetes.NewForConfigOrDie(config).CoreV1().RESTClient().Get().
		Namespace("shop").Resource("pods").Name("web").SubResource(subresource).Param("container", "app").Do(t.Context()).Error()
}

func awaitRefusal(t *testing.T, text string, try func() error) {
	t.Helper()
	harness.Eventually(t, "the refusal says "+text, func() error {
		if err := try(); err == nil || !strings.Contains(err.Error(), text) {
			return fmt.Errorf("the error is %w", err)
		}
		return nil
	})
}

func expectGatewayNeedsToken(t *testing.T, s gatewayShop) {
	harness.Refused(t, "a log with no token", s.withToken("").tryRaw(t, "log"), "the gateway needs your kcp token")
	harness.Refused(t, "a log with a wrong token", s.withToken("wrong").tryRaw(t, "log"), "Unauthorized")
	_, err := kubernetes.NewForConfigOrDie(s.withToken("").user.Config()).CoreV1().Pods("shop").Get(t.Context(), "web", metav1.GetOptions{})
	harness.Equal(t, "kcp refuses a Pod to a caller with no token", apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err), true)

	// Any certificate will do: the gateway does not verify it.
	_, err = s.withToken("").user.TryKubectl("logs", "web", "--client-certificate="+s.gateway.CertFile, "--client-key="+s.gateway.KeyFile)
	harness.Refused(t, "a log with a client certificate", err, "cannot pass a client certificate on to kcp: use a token")
}

func expectGatewayAsksKCP(t *testing.T, s gatewayShop) {
	const getPods = `{apiGroups: [""], resources: [pods], verbs: [get]}`
	reader := s.withToken(tokenWithRules(s.env, "reader", getPods+
		`, {apiGroups: [""], resources: [pods/log, pods/exec, pods/attach, pods/portforward], resourceNames: [web], verbs: [get]}`))
	reader.user.AwaitOutput("open", "logs", "web")
	for _, subresource := range []string{"exec", "attach", "portforward"} {
		harness.Refused(t, subresource, reader.tryRaw(t, subresource), "kcp does not allow you to create pods/"+subresource)
	}

	other := s.withToken(tokenWithRules(s.env, "other", getPods+`, {apiGroups: [""], resources: [pods/log], resourceNames: [other], verbs: [get]}`))
	awaitRefusal(t, "kcp does not allow you to get pods/log", func() error {
		_, err := other.user.TryKubectl("logs", "web")
		return err
	})
}

func expectGatewayKeepsWorkspacesApart(t *testing.T, s gatewayShop) {
	other := s.env.WithNewWorkspace()
	stranger := s.withToken(tokenWithRules(other, "reader", `{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}`))
	err := stranger.tryRaw(t, "log")
	harness.Equal(t, fmt.Sprintf("%v is kcp's refusal", err), apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err), true)
	err = stranger.tryTunnel("east")
	harness.Equal(t, fmt.Sprintf("%v is kcp's refusal", err), apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err), true)

	// The tunnel of this workspace's east is not that of another's.
	other.StartAgent("--resources=pods")
	other.Place("shop").Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeSelector: {runs: nowhere}, containers: [{name: app, image: a}]}}`)
	other.Mapped("shop").Await("pod/web")
	_, err = other.Connect(s.gateway.Through(other.Up.Access)).In("shop").TryKubectl("logs", "web")
	harness.Refused(t, "the log of a Pod with the same name", err, "is not connected")
}

// tryTunnel dials as an agent of the workspace does, but offers no protocol, which the gateway checks last.
func (s gatewayShop) tryTunnel(target string) error {
	return kubernetes.NewForConfigOrDie(lab.Access{URL: s.gateway.URL(), CA: s.user.CA, Token: s.user.Token}.Config()).RESTClient().Get().
		AbsPath(tunnel.Path).Param("workspace", s.env.Workspace.LogicalCluster).Param("target", target).Do(context.Background()).Error()
}

func expectGatewayChecksAgents(t *testing.T, s gatewayShop) {
	s.env.Up.Apply(`{apiVersion: ` + s.env.Up.Get("synctarget/east").GetAPIVersion() + `, kind: SyncTarget, metadata: {name: west}}`)
	west := s.withToken(tokenWithRules(s.env, "west", `{apiGroups: ["*"], resources: [synctargets], verbs: [get]},
  {apiGroups: ["*"], resources: [synctargets/status], resourceNames: [west], verbs: [patch]}`))
	awaitRefusal(t, "the gateway speaks "+tunnel.Protocol, func() error { return west.tryTunnel("west") })
	harness.Refused(t, "east's tunnel", west.tryTunnel("east"), `"east" is forbidden: kcp does not allow you to patch synctargets.kcp-syncer.dev/status`)
}
