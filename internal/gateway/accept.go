package gateway

import (
	"context"
	"net/http"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// recheck is how often an agent must still be allowed to act for its SyncTarget.
const recheck = time.Minute

// tunnelAcceptor takes the tunnels that agents dial.
type tunnelAcceptor struct {
	next     http.Handler
	kcp      *upstream
	tunnels  *tunnels
	replica  tunnel.Replica
	callback *currentCallback
	// lifetime ends the tunnels. A server's shutdown leaves upgraded connections open.
	lifetime context.Context
}

func (h *tunnelAcceptor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != tunnel.Path {
		h.next.ServeHTTP(w, r)
	} else if err := h.accept(w, r); err != nil {
		tunnel.Refuse(w, err)
	}
}

// accept returns when the tunnel has closed.
func (h *tunnelAcceptor) accept(w http.ResponseWriter, r *http.Request) error {
	if !h.replica.Greet(w, r) {
		return nil
	}
	workspace, target := r.URL.Query().Get("workspace"), r.URL.Query().Get("target")
	if !connect.IsLogicalCluster(workspace) || len(validation.IsDNS1123Label(target)) > 0 {
		return apierrors.NewBadRequest("a tunnel needs the name of a target, and that of a workspace's logical cluster: a path will not do")
	}
	id := agentID{logicalcluster.Name(workspace), target}
	agent, err := h.kcp.callerOf(r, id.workspace.Path().RequestPath())
	if err != nil {
		return err
	}
	if err := agent.actsFor(r.Context(), target); err != nil {
		return err
	}
	callback, changed := h.callback.get()
	tunnel.SetCallback(w, callback)
	t, err := tunnel.Accept(h.lifetime, w, r)
	if err != nil {
		return nil //nolint:nilerr // Accept has answered.
	}
	defer t.Close()
	defer h.tunnels.add(id, t)()
	log := klog.FromContext(h.lifetime).WithValues("workspace", id.workspace, "target", target)
	log.Info("Tunnel open")
	defer log.Info("Tunnel closed")
	for leaving := h.tunnels.leaving; ; {
		select {
		case <-leaving:
			if leaving = nil; t.AnnounceLeaving(h.lifetime) != nil {
				return nil //nolint:nilerr // The end of the tunnel has the agent look for another replica too.
			}
			continue
		case <-t.Closed():
			return nil
		case <-changed:
			if callback, changed = h.callback.get(); t.UpdateCallback(h.lifetime, callback) != nil {
				return nil //nolint:nilerr // The agent hears it when it dials again.
			}
		case <-time.After(recheck):
		}
		// An outage of kcp revokes nothing. An agent whose token was renewed dials again with the new one.
		if err := agent.actsFor(h.lifetime, target); apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return nil
		}
	}
}

// actsFor checks that the caller may write the status of a SyncTarget, as only its agent does.
func (c *caller) actsFor(ctx context.Context, target string) error {
	err := c.may(ctx, authorizationv1.ResourceAttributes{Verb: "patch", Group: api.Group, Resource: api.SyncTargets.Resource, Subresource: "status", Name: target})
	if err != nil {
		return err
	}
	return c.ask(ctx, c.client.Get().AbsPath("/apis", api.GroupVersion.String(), api.SyncTargets.Resource, target), &metav1.PartialObjectMetadata{})
}
