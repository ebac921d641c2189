package ingress

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// claimTime outlasts the reconcile that makes a claim, and the time until every agent's watch has shown its Ingress.
	claimTime = queue.Timeout + 20*time.Second
	// claimRetry is the pause before another look at a claim that is in the way.
	claimRetry = 2 * time.Second
	// mostClaimed keeps one workspace from filling the ConfigMap.
	mostClaimed = 500
)

// ledger has, by origin, when each host was claimed.
type ledger map[string]map[string]time.Time

// claim enters hosts, unless another origin has claimed one that overlaps.
func (l ledger) claim(origin string, hosts []string, now time.Time) error {
	for _, host := range hosts {
		for other, claimed := range l {
			if other != origin && slices.ContainsFunc(slices.Collect(maps.Keys(claimed)), func(theirs string) bool { return overlap(host, theirs) }) {
				return &queue.Problem{Err: errTaken(host), Reason: api.ReasonNotAllowed, RetryAfter: claimRetry}
			}
		}
	}
	if len(hosts) > mostClaimed {
		return queue.Problemf(api.ReasonNotAllowed, "it has %d new hosts: add at most %d at a time", len(hosts), mostClaimed)
	} else if len(l[origin])+len(hosts) > mostClaimed {
		return queue.Problemf(api.ReasonWaiting, "the workspace has taken %d new hosts in the last %s: the others follow in turn", len(l[origin]), claimTime)
	}
	if l[origin] == nil {
		l[origin] = map[string]time.Time{}
	}
	for _, host := range hosts {
		l[origin][host] = now
	}
	return nil
}

// readLedger leaves out the claims that have lapsed.
func readLedger(data map[string]string, now time.Time) ledger {
	l := ledger{}
	for origin, text := range data {
		var claimed map[string]time.Time
		_ = json.Unmarshal([]byte(text), &claimed) // What cannot be read claims nothing.
		maps.DeleteFunc(claimed, func(_ string, at time.Time) bool { return now.Sub(at).Abs() > claimTime })
		l[origin] = claimed
	}
	return l
}

func (l ledger) data() map[string]string {
	data := map[string]string{}
	for origin, claimed := range l {
		if len(claimed) > 0 {
			text, _ := json.Marshal(claimed) // Any present time can be written.
			data[origin] = string(text)
		}
	}
	return data
}

// Claims settles which of two workspaces gets a host that no Ingress has yet. Before an agent gives a copy such a host,
// it enters that in one ConfigMap which all agents of the cluster share, by a write that fails if another came between.
// A claim only bridges the time until the Ingress itself can be seen.
type Claims struct {
	configMaps apply.Client
	// mu keeps the workspaces of this agent from making each other's writes fail.
	mu sync.Mutex
}

// NewClaims returns those of a cluster. It sends no request.
func NewClaims(cluster *connect.Server) *Claims {
	return &Claims{configMaps: workspace.NewClient(cluster, workspace.ConfigMaps, watch.Config{})}
}

func (c *Claims) claim(ctx context.Context, origin string, hosts []string) error {
	return c.edit(ctx, func(l ledger) (bool, error) { return true, l.claim(origin, hosts, time.Now()) })
}

// release ends a claim whose Ingress had come and gone by a certain time, so that the host is free at once.
func (c *Claims) release(ctx context.Context, origin, host string, gone time.Time) error {
	return c.edit(ctx, func(l ledger) (bool, error) {
		at, claimed := l[origin][host]
		delete(l[origin], host)
		return claimed && at.Before(gone), nil
	})
}

func (c *Claims) edit(ctx context.Context, change func(ledger) (write bool, _ error)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	have, err := c.configMaps.Fetch(ctx, metav1.NamespaceDefault, api.HostClaimsName)
	configMap := corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: api.HostClaimsName},
	}
	if have != nil {
		err = have.Into(&configMap)
	}
	if err != nil {
		return err
	}
	l := readLedger(configMap.Data, time.Now())
	if write, err := change(l); !write || err != nil {
		return err
	}
	configMap.Data, configMap.ManagedFields = l.data(), nil
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&configMap)
	if err != nil {
		return err
	}
	if want := (&unstructured.Unstructured{Object: content}); have != nil {
		_, err = c.configMaps.Update(ctx, &apply.Object{Object: have, Content: have.Decode()}, want)
	} else if _, err = c.configMaps.Create(ctx, want); apierrors.IsAlreadyExists(err) {
		return queue.ErrStale
	}
	return err
}
