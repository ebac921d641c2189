package gateway

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

const (
	// recheck is how often an agent must still be allowed to act for its SyncTarget.
	recheck = time.Minute
	// reconnect is how long a request waits for an agent that may be dialling again.
	reconnect = 3 * time.Second
	// tunnelsPerAgent leaves room for tunnels whose end the gateway has yet to notice.
	tunnelsPerAgent = 3
)

type agentID struct {
	workspace logicalcluster.Name
	target    string
}

// tunnels are the open ones, the latest last.
type tunnels struct {
	mu   sync.Mutex
	open map[agentID][]*tunnel.Tunnel
}

func (t *tunnels) add(id agentID, added *tunnel.Tunnel) (remove func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open == nil {
		t.open = map[agentID][]*tunnel.Tunnel{}
	}
	if t.open[id] = append(t.open[id], added); len(t.open[id]) > tunnelsPerAgent {
		go t.open[id][len(t.open[id])-1-tunnelsPerAgent].Close()
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.open[id] = slices.DeleteFunc(t.open[id], func(other *tunnel.Tunnel) bool { return other == added }); len(t.open[id]) == 0 {
			delete(t.open, id)
		}
	}
}

func (t *tunnels) latest(id agentID) *tunnel.Tunnel {
	t.mu.Lock()
	defer t.mu.Unlock()
	if open := t.open[id]; len(open) > 0 {
		return open[len(open)-1]
	}
	return nil
}

// await returns an agent's tunnel, or nil if it has none and opens none soon.
func (t *tunnels) await(ctx context.Context, id agentID) *tunnel.Tunnel {
	for end := time.Now().Add(reconnect); ; time.Sleep(50 * time.Millisecond) {
		if found := t.latest(id); found != nil || time.Now().After(end) || ctx.Err() != nil {
			return found
		}
	}
}

// acceptTunnel returns when the tunnel has closed.
func (g *gateway) acceptTunnel(w http.ResponseWriter, r *http.Request) error {
	if !g.replica.Greet(w, r) {
		return nil
	}
	workspace, target := logicalcluster.NewPath(r.URL.Query().Get("workspace")), r.URL.Query().Get("target")
	if !workspace.IsValid() || workspace == logicalcluster.Wildcard || len(validation.IsDNS1123Label(target)) > 0 {
		return apierrors.NewBadRequest("a tunnel needs the name of a workspace and of a target")
	}
	agent, err := g.callerOf(r, workspace.RequestPath())
	if err != nil {
		return err
	}
	id, err := agent.actsFor(r.Context(), target)
	if err != nil {
		return err
	}
	t, err := tunnel.Accept(g.ctx, w, r)
	if err != nil {
		return nil //nolint:nilerr // Accept has answered.
	}
	defer t.Close()
	defer g.tunnels.add(id, t)()
	log := klog.FromContext(g.ctx).WithValues("workspace", id.workspace, "target", target)
	log.Info("Tunnel open")
	defer log.Info("Tunnel closed")
	for {
		select {
		case <-t.Closed():
			return nil
		case <-time.After(recheck):
		}
		// An outage of kcp revokes nothing. An agent whose token was renewed dials again with the new one.
		if _, err := agent.actsFor(g.ctx, target); apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return nil
		}
	}
}

// actsFor checks that the caller may write the status of a SyncTarget, as only its agent does.
func (c *caller) actsFor(ctx context.Context, target string) (agentID, error) {
	err := c.may(ctx, authorizationv1.ResourceAttributes{Verb: "patch", Group: api.Group, Resource: api.SyncTargets.Resource, Subresource: "status", Name: target})
	if err != nil {
		return agentID{}, err
	}
	var found metav1.PartialObjectMetadata
	err = c.ask(ctx, c.client.Get().AbsPath("/apis", api.GroupVersion.String(), api.SyncTargets.Resource, target), &found)
	return agentID{logicalcluster.From(&found), target}, err
}
