package e2e

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

// administrator returns the token of a new ServiceAccount that may do all.
func administrator(side *harness.Side, name string) string {
	side.Kubectl("create", "serviceaccount", name)
	side.Kubectl("create", "clusterrolebinding", name, "--clusterrole=cluster-admin", "--serviceaccount=default:"+name)
	return side.Kubectl("create", "token", name)
}

func replaceInFile(t *testing.T, path, old, replacement string) {
	t.Helper()
	if err := os.WriteFile(path+".new", []byte(strings.ReplaceAll(textOfFile(t, path), old, replacement)), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		t.Fatal(err)
	}
}

// tokenWatcher is a proxy that notes when a token has been used, and counts the lists and watches that were made with it.
type tokenWatcher struct {
	kubeconfig, token string
	used              atomic.Bool
	lists             atomic.Int32
}

func watchFor(env *harness.Env, side *harness.Side, token string) *tokenWatcher {
	w := &tokenWatcher{token: token}
	w.kubeconfig = env.Intercept(side, func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") == "Bearer "+token {
			if w.used.Store(true); r.URL.Query().Has("limit") || r.URL.Query().Has("watch") {
				w.lists.Add(1)
			}
		}
		return false
	})
	return w
}

func (w *tokenWatcher) awaitUse(t *testing.T) {
	t.Helper()
	harness.Eventually(t, "the agent uses the new token", func() error {
		if !w.used.Load() {
			return os.ErrNotExist
		}
		return nil
	})
}

func TestNewTokenClosesNothing(t *testing.T) {
	env := harness.New(t)
	upstream, cluster := watchFor(env, env.Up, administrator(env.Up, "renewed")), watchFor(env, env.Down, administrator(env.Down, "renewed"))
	env.StartAgent("--resources=deployments", "--from-kubeconfig="+upstream.kubeconfig, "--to-kubeconfig="+cluster.kubeconfig)
	env.Place("shop")
	roundTrip(env, "shop", "before")

	replaceInFile(t, upstream.kubeconfig, env.Up.Token, upstream.token)
	replaceInFile(t, cluster.kubeconfig, env.Down.Token, cluster.token)
	upstream.awaitUse(t)
	cluster.awaitUse(t)
	roundTrip(env, "shop", "after")
	harness.Equal(t, "the lists and watches that began anew", upstream.lists.Load()+cluster.lists.Load(), 0)
}

func TestMissingKubeconfigHoldsUpNoOther(t *testing.T) {
	env := harness.New(t)
	removed, renewed := env.File("removed.kubeconfig", textOfFile(t, env.WithNewWorkspace().Up.Kubeconfig)), watchFor(env, env.Up, administrator(env.Up, "renewed"))
	agent := env.StartAgent("--resources=deployments", "--from-kubeconfig="+removed, "--from-kubeconfig="+renewed.kubeconfig)
	if err := os.Remove(removed); err != nil {
		t.Fatal(err)
	}
	agent.AwaitLog(removed + " does not exist")
	replaceInFile(t, renewed.kubeconfig, env.Up.Token, renewed.token)
	renewed.awaitUse(t)

	agent.Restart()
	env.Place("shop")
	roundTrip(env, "shop", "web")
}
