package workload

import (
	"context"
	"net/netip"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/graph"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// addresses knows which are those of the workspace's Pods, and which objects send traffic to them.
type addresses struct {
	resources *workspace.Resources
	lineage   *workspace.Lineage

	// named leads from each original to the addresses in it, which go as the names of Refs.
	named graph.Graph[workspace.Ref]
}

// reachable is Translator.Reachable for the Pods that run now.
func (a *addresses) reachable(ctx context.Context, t *translate.Translator, o *object, side *unstructured.Unstructured) (_ *unstructured.Unstructured, foreign translate.ForeignAddresses, err error) {
	kept, foreign := t.Reachable(o.resource.Kind, side, func(address string) bool {
		own, ownErr := a.isOwn(ctx, o.Namespace, address)
		err = queue.Worst(err, ownErr)
		return own
	})
	return kept, foreign, err
}

// follow has an object queued when a Pod gets or loses an address that its original or copy names.
func (a *addresses) follow(o *object) {
	var named []workspace.Ref
	for _, side := range []*apply.Object{o.original, o.copy} {
		if side == nil || side.Content == nil {
			continue
		}
		o.resource.KeepAddresses(side.Content.DeepCopy().Object, func(text string) bool {
			if address, err := netip.ParseAddr(text); err == nil {
				named = append(named, workspace.Ref{Name: address.String()})
			}
			return true
		})
	}
	a.named.Set(o.Ref, named)
}

// withdraw takes the foreign addresses out of a copy that its original cannot reach now, as in a pause or after a refused edit.
func (a *addresses) withdraw(ctx context.Context, t *translate.Translator, o *object) error {
	if o.copy == nil || o.resource.KeepAddresses == nil {
		return nil
	}
	kept, foreign, err := a.reachable(ctx, t, o, o.copy.Content)
	if err != nil || foreign == nil {
		return err
	}
	return o.setCopy(o.resource.Cluster.Update(o.resource.Cluster.Ungated(ctx), o.copy, kept))
}

func (a *addresses) isOwn(ctx context.Context, namespace, address string) (bool, error) {
	if _, err := a.resources.Where(namespace, func(r *workspace.Resource) bool { return len(r.PodSpecs) > 0 }); err != nil {
		return false, err
	}
	pods := a.resources.Get(kinds.Pods)
	if pods == nil {
		return false, nil // Nothing shows whose a Pod is.
	}
	for _, o := range pods.Cluster.All() {
		if !o.Whole() || !o.Mentions(strconv.Quote(address)) || !slices.Contains(translate.PodAddresses(o.Decode()), any(address)) {
			continue
		}
		if own, err := a.lineage.Descends(ctx, pods.Cluster.NamespaceOf(o), workspace.Relative{Object: o, Resource: pods}); own || err != nil {
			return own, err
		}
	}
	return false, nil
}

// usersOf returns the originals that name an address of a Pod, which may be nil.
func (a *addresses) usersOf(pod *watch.Object) (users []workspace.Ref) {
	if pod == nil {
		return nil
	}
	for _, family := range []string{"status.podIPs.0.ip", "status.podIPs.1.ip"} {
		users = append(users, a.named.Users(workspace.Ref{Name: pod.Text(family)})...)
	}
	return users
}
