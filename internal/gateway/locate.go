package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
)

// maxStreams bounds the streams of all workspaces together. One alone gets half.
const maxStreams = 1024

// locator finds the agent that serves a subresource of an object, for a caller who may use it.
type locator struct {
	kcp     *upstream
	tunnels *tunnels
	shares  *pace.Shares[logicalcluster.Name]
	log     klog.Logger
}

// located is an object upstream, and a place in the tunnel to the cluster that has it.
type located struct {
	metav1.PartialObjectMetadata
	content json.RawMessage
	caller  *caller
	route
	// release gives the place back.
	release func()
}

// authorize reads an object, if kcp allows the caller the subresource. A proxy's address has more than the name.
func (l locator) authorize(r *http.Request, a address, verb, name string) (o *located, err error) {
	o = &located{}
	if o.caller, err = l.kcp.callerOf(r, a.workspace); err != nil {
		return nil, err
	}
	action := authorizationv1.ResourceAttributes{Verb: verb, Resource: a.resource, Subresource: a.subresource, Namespace: a.namespace, Name: a.name}
	if o.caller.workspace == "" {
		hint := &located{caller: o.caller}
		if err := hint.read(r.Context(), a, name); err != nil {
			return nil, cmp.Or(o.caller.may(r.Context(), action), err)
		}
		if o.caller, err = o.caller.inWorkspaceOf(hint); err != nil {
			return nil, err
		}
	}
	found := make(chan error, 1)
	go func() { found <- o.read(r.Context(), a, name) }()
	err = o.caller.may(r.Context(), action)
	return o, cmp.Or(err, <-found)
}

func (o *located) read(ctx context.Context, a address, name string) error {
	if err := o.caller.ask(ctx, o.caller.client.Get().AbsPath("/api/v1").Namespace(a.namespace).Resource(a.resource).Name(name), &o.content); err != nil {
		return err
	}
	return json.Unmarshal(o.content, &o.PartialObjectMetadata)
}

// locate is authorize, and also takes a place in the tunnel to a cluster that has the object.
func (l locator) locate(r *http.Request, a address, verb, name string) (*located, error) {
	o, err := l.authorize(r, a, verb, name)
	if err != nil {
		return nil, err
	}
	holders := api.Holders(o.Finalizers)
	if len(holders) == 0 {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the %s %s is in no cluster: see its Events, and the label %s", o.Kind, name, api.LabelTarget))
	}
	// A cluster that was failed over from keeps its finalizer, so the one that came last is tried first.
	slices.Reverse(holders)
	workspace := o.caller.workspace
	routes := l.tunnels.await(r.Context(), workspace, holders, l.tunnels.patienceFor(agentID{workspace, holders[0]}))
	if routes == nil {
		return nil, apierrors.NewServiceUnavailable(fmt.Sprintf(
			"the cluster %s, which has the %s %s, is not connected to the gateway: check that its agent runs with --gateway", holders[0], o.Kind, name))
	}
	if !l.shares.Take(workspace) {
		return nil, tooManyStreams("in this workspace (its share is %d)", l.shares.Held(workspace))
	}
	o.route = chooseRoute(r.Context(), routes, a)
	if !o.tunnel.Streams.Take() {
		l.shares.Give(workspace)
		return nil, tooManyStreams("to the cluster %s (the limit is %d)", o.target, tunnel.MaxStreams)
	}
	o.release = func() {
		o.tunnel.Streams.Give()
		l.shares.Give(workspace)
	}
	l.log.V(1).Info("Stream", "workspace", workspace, "target", o.target, strings.ToLower(o.Kind), klog.KObj(o), "subresource", a.subresource)
	return o, nil
}

// chooseRoute prefers, for a Service that is in several clusters, a cluster in which it has a ready Pod.
func chooseRoute(ctx context.Context, routes []route, a address) route {
	if len(routes) > 1 && a.isCore("services", "proxy") {
		for _, candidate := range routes {
			if candidate.tunnel.HasEndpoint(ctx, a.namespace, a.name) {
				return candidate
			}
		}
	}
	return routes[0]
}

func tooManyStreams(where string, values ...any) error {
	return tunnel.Refusal(http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests, fmt.Sprintf("too many streams are open, "+where+": close some", values...))
}

// url returns that of a Pod's subresource in the tunnel.
func (o *located) url(subresource, query string) *url.URL {
	return tunnel.PodRequest{Namespace: o.Namespace, Name: o.Name, UID: o.UID, Subresource: subresource}.URL(query)
}

// proxy passes a request on to the agent.
func (o *located) proxy(to *url.URL, header func(http.Header) http.Header) http.Handler {
	return tunnel.Proxy(o.tunnel.Transport, tunnel.To(to, header), func(err error) error {
		return fmt.Errorf("the tunnel to the cluster %s broke: %s: try again", o.target, err.Error())
	})
}

// agentsOf returns a tunnel to each agent of the caller's workspace, or none if the caller is no user of that.
func (l locator) agentsOf(ctx context.Context, c *caller) []*tunnel.Tunnel {
	member, err := c.asMember(ctx)
	if err != nil {
		return nil
	}
	return l.tunnels.of(member.workspace)
}
