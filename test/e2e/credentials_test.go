package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestCredentialSecretsComeAndGo(t *testing.T) {
	first := harness.New(t)
	second := first.WithNewWorkspace()
	first.Down.Kubectl("create", "namespace", "come-and-go")
	home, dir := first.Down.In("come-and-go"), filepath.Join(t.TempDir(), "workspaces")
	home.Apply(credentialSecret(t, "first", "east", first.Up))
	home.Apply(credentialSecret(t, "foreign", "west", second.Up))
	agent := first.StartAgent(credentialFlags(home, dir)...)
	harness.Equal(t, "the folder", folderListing(t, dir), "first -rw-------")

	home.Apply(credentialSecret(t, "second", "east", second.Up))
	second.Up.Await("synctarget/east", harness.ResourceReady("deployments.apps", "True"))
	second.Up.AwaitServed("deployments")
	second.Place("shop").Apply(deployment("web", "web:1"))
	copied := second.Mapped("shop").Await("deployment/web")

	home.Delete("secret/second")
	agent.AwaitLog("Leaving the workspace.*second")
	harness.Equal(t, "the folder", folderListing(t, dir), "first -rw-------")
	second.Mapped("shop").Expect("deployment/web", harness.Field(".metadata.uid", string(copied.GetUID())))

	agent.Stop()
	home.Delete("secret/first")
	agent.Start()
	harness.Eventually(t, "the file of a Secret that went meanwhile is removed", func() error {
		if left := folderListing(t, dir); left != "" {
			return fmt.Errorf("the folder has %s", left)
		}
		return nil
	})
}

// The binary's clock cannot be moved, so the renewal runs in the test, a day ahead, and the binary takes up its result.
func TestCredentialIsRenewed(t *testing.T) {
	env := harness.New(t)
	env.Down.Kubectl("create", "namespace", "renewing")
	home, dir := env.Down.In("renewing"), t.TempDir()
	env.Up.Kubectl("create", "serviceaccount", "agent")
	env.Up.Kubectl("create", "clusterrolebinding", "agent", "--clusterrole=cluster-admin", "--serviceaccount=default:agent")
	bindTo := func(anchor string) *harness.Side {
		env.Up.Kubectl("create", "secret", "generic", anchor)
		token := env.Up.Kubectl("create", "token", "agent", "--duration=2160h", "--bound-object-kind=Secret", "--bound-object-name="+anchor)
		return env.Connect(lab.Access{URL: env.Up.URL, CA: env.Up.CA, Token: token})
	}
	applied := bindTo("anchor")
	applied.Await("serviceaccount/agent")
	old := harness.ClaimsOf(t, applied.Token)
	harness.Eventually(t, "kcp would issue a later token", func() error {
		if harness.ClaimsOf(t, env.Up.Kubectl("create", "token", "agent")).IssuedAt == old.IssuedAt {
			return fmt.Errorf("its time is still %d", old.IssuedAt)
		}
		return nil
	})
	home.Apply(credentialSecret(t, "team", "east", applied))

	stop := keepCredentialsTomorrow(t, home, t.TempDir())
	renewed := home.Await("secret/team.renewed",
		harness.Field(".metadata.ownerReferences[*].uid", string(home.Get("secret/team").GetUID()))).SecretData("token")
	stop()
	claims := harness.ClaimsOf(t, renewed)
	harness.Equal(t, "the subject", claims.Subject, old.Subject)
	harness.Equal(t, "the binding", claims.Kubernetes.Secret.Name, "anchor")
	harness.Equal(t, "the lifetime in days", (claims.Expiry-claims.IssuedAt)/(24*60*60), 90)

	home.Apply(credentialSecret(t, "team", "east", applied))
	agent := env.StartAgent(append(credentialFlags(home, dir), "-v=7")...)
	awaitTokenIn(t, filepath.Join(dir, "team"), renewed)

	rebound := bindTo("another-anchor")
	home.Apply(credentialSecret(t, "team", "east", rebound))
	awaitTokenIn(t, filepath.Join(dir, "team"), rebound.Token)
	for _, token := range []string{applied.Token, renewed, rebound.Token} {
		harness.Equal(t, "whether the log has a token", strings.Contains(agent.Log(), token), false)
	}
}

func keepCredentialsTomorrow(t *testing.T, home *harness.Side, dir string) (stop func()) {
	t.Helper()
	cluster, err := connect.Open(connect.Source{Side: connect.Cluster, Kubeconfig: home.Kubeconfig})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	keeper := credentials.New(ctx, credentials.Config{
		Cluster: cluster, Namespace: home.Namespace, Target: "east", Dir: dir,
		Now: func() time.Time { return time.Now().Add(24 * time.Hour) },
	})
	var running sync.WaitGroup
	running.Go(func() { keeper.Run(ctx) })
	return func() { cancel(); running.Wait(); cluster.Close() }
}

func credentialFlags(home *harness.Side, dir string) []string {
	return []string{"--resources=deployments", "--agent-namespace=" + home.Namespace, "--credentials-dir=" + dir, "--from-kubeconfig=" + dir}
}

func credentialSecret(t *testing.T, name, target string, workspace *harness.Side) string {
	t.Helper()
	return fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {name: %s, labels: {kcp-syncer.dev/credential: %s}}, stringData: {kubeconfig: %q}}`,
		name, target, textOfFile(t, workspace.Kubeconfig))
}

func awaitTokenIn(t *testing.T, file, token string) {
	t.Helper()
	harness.Eventually(t, "the file has the token", func() error {
		if !strings.Contains(textOfFile(t, file), token) {
			return fmt.Errorf("%s has another", file)
		}
		return nil
	})
}

func textOfFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// folderListing returns the name and mode of each file.
func folderListing(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			lines = append(lines, entry.Name()+" "+info.Mode().String())
		}
	}
	return strings.Join(lines, "\n")
}
