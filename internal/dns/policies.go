package dns

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/dns/access"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// policies keeps a NetworkPolicy of ours beside each policy in the workspace's namespaces that allows DNS by port 53 alone, such as
// one of the operator's. Ours belongs to that policy, so that it goes with it even while the agent is away.
type policies struct {
	*observer
	view, pods workspace.View
	target     *workspace.Target
}

// reconcile takes the upstream name of a namespace.
func (p *policies) reconcile(ctx context.Context, namespace string, _ *queue.Turn[struct{}]) error {
	f, err := p.observe()
	if err != nil || p.target.Spec().Paused {
		return err
	}
	missing, stale, err := p.compare(ctx, f, namespace)
	if err != nil {
		return err
	}
	for _, policy := range missing {
		err = queue.Worst(err, p.apply(ctx, policy))
	}
	for _, o := range stale {
		err = queue.Worst(err, p.view.Delete(ctx, o, metav1.DeletePropagationBackground))
	}
	return err
}

func (p *policies) apply(ctx context.Context, policy *networkingv1.NetworkPolicy) error {
	u, err := toUnstructured(policy)
	if err == nil {
		_, err = p.view.Overwrite(ctx, u)
	}
	if err != nil {
		return fmt.Errorf("the NetworkPolicy %s/%s, which lets Pods reach the name server: %w", policy.Namespace, policy.Name, err)
	}
	return nil
}

// blocking names a policy beside which ours is still missing, or returns nothing.
func (p *policies) blocking(ctx context.Context, f facts) (string, error) {
	if err := p.view.Err(func(string) bool { return false }); err != nil {
		return "", fmt.Errorf("reading the workspace's NetworkPolicies: %w", p.view.Server.Explain(err))
	}
	for _, namespace := range p.namespaces() {
		missing, _, err := p.compare(ctx, f, namespace)
		if err != nil {
			return "", err
		} else if len(missing) > 0 {
			return missing[0].Namespace + "/" + missing[0].OwnerReferences[0].Name, nil
		}
	}
	return "", nil
}

// namespaces returns the upstream names of those that have an egress policy.
func (p *policies) namespaces() []string {
	found := map[string]bool{}
	for _, o := range p.view.All() {
		if restrictsEgress(o) {
			found[p.view.NamespaceOf(o)] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// compare returns those of our policies that a namespace lacks or has in another form, and those that it no longer needs.
func (p *policies) compare(ctx context.Context, f facts, namespace string) (missing []*networkingv1.NetworkPolicy, stale []*watch.Object, _ error) {
	// A namespace of the operator's outlasts the workspace, and is to keep nothing of ours.
	handedBack := p.target.Spec().Removing && len(p.pods.In(namespace)) == 0
	serves := f.service.Claim().Pods == f.shared && !handedBack
	ours := map[string]*watch.Object{}
	var wanted []*networkingv1.NetworkPolicy
	for _, o := range p.view.In(namespace) {
		if p.isOurs(o) {
			ours[o.Name] = o
		} else if serves && !o.Deleting && restrictsEgress(o) {
			policy, err := p.load(ctx, o)
			if err != nil {
				return nil, nil, err
			} else if spec := p.nameServer(f).Egress(policy.Spec); spec != nil {
				wanted = append(wanted, p.beside(policy, *spec))
			}
		}
	}
	for _, want := range wanted {
		have, err := p.load(ctx, ours[want.Name])
		if err != nil {
			return nil, nil, err
		} else if !equality.Semantic.DeepEqual(have.Spec, want.Spec) {
			missing = append(missing, want)
		}
		delete(ours, want.Name)
	}
	slices.SortFunc(missing, func(a, b *networkingv1.NetworkPolicy) int { return strings.Compare(a.Name, b.Name) })
	return missing, slices.Collect(maps.Values(ours)), nil
}

// restrictsEgress is a cheap test, which some other policies pass too. It takes nil.
func restrictsEgress(o *watch.Object) bool {
	return o != nil && o.Mentions(string(networkingv1.PolicyTypeEgress))
}

// isOurs tells our policies from copies, whatever name and labels a user has given to an original.
func (p *policies) isOurs(o *watch.Object) bool {
	origin, _ := o.Mark(api.LabelDNS)
	return origin == p.translator.Origin && strings.HasPrefix(o.Name, api.DNSName("")) && !p.view.Labelled(o)
}

// beside returns our policy for another one.
func (p *policies) beside(other *networkingv1.NetworkPolicy, spec networkingv1.NetworkPolicySpec) *networkingv1.NetworkPolicy {
	kind := metav1.TypeMeta{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "NetworkPolicy"}
	return &networkingv1.NetworkPolicy{TypeMeta: kind, Spec: spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: other.Namespace, Name: api.DNSName(string(other.UID)), Labels: labels.Set{api.LabelDNS: p.translator.Origin},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: kind.APIVersion, Kind: kind.Kind, Name: other.Name, UID: other.UID}},
	}}
}

// load returns an empty policy for nil.
func (p *policies) load(ctx context.Context, cached *watch.Object) (*networkingv1.NetworkPolicy, error) {
	policy := &networkingv1.NetworkPolicy{}
	whole, err := p.view.Whole(ctx, cached)
	if whole == nil {
		return policy, err
	}
	return policy, whole.Into(policy)
}

// nameServer describes the workspace's name server in all the ways in which a policy may refer to it.
func (p *policies) nameServer(f facts) access.NameServer {
	server := access.NameServer{
		Namespace: p.cluster.namespace, Pods: labels.Set{api.LabelDNS: f.shared}, Port: int32(f.service.Claim().Port),
		Aliases: []labels.Set{{api.LabelDNS: f.service.Origin}},
	}
	addresses := []corev1.PodIP{{IP: f.service.Address}}
	for _, o := range p.cluster.podsOf(f.shared, f.service.Origin) {
		var pod struct {
			Labels labels.Set     `json:"labels"`
			IPs    []corev1.PodIP `json:"podIPs"`
		}
		if o.Into(&pod) == nil {
			server.Aliases, addresses = append(server.Aliases, pod.Labels), append(addresses, pod.IPs...)
		}
	}
	for _, text := range addresses {
		if address, err := netip.ParseAddr(text.IP); err == nil {
			server.Addresses = append(server.Addresses, address)
		}
	}
	return server
}
