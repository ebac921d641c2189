package network

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kcp-syncer/syncer/internal/api"
)

func nodePort(name string, selector labels.Set) corev1.Service {
	return corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.ServiceSpec{
		Type: corev1.ServiceTypeNodePort, Selector: selector,
		Ports: []corev1.ServicePort{{Protocol: corev1.ProtocolTCP, Port: 80, TargetPort: intstr.FromString(name)}},
	}}
}

func TestSelectors(t *testing.T) {
	internal := nodePort("internal", labels.Set{"app": "web"})
	internal.Spec.Type = corev1.ServiceTypeClusterIP
	for name, c := range map[string]struct {
		taken    []string
		pods     []labels.Set
		services []corev1.Service
		want     []string
	}{
		"no policy":                {pods: []labels.Set{{"app": "web"}}, want: []string{"allow: "}},
		"a policy for all Pods":    {taken: []string{""}, pods: []labels.Set{{"app": "web"}}, services: []corev1.Service{nodePort("web", labels.Set{"app": "web"})}},
		"policies for single apps": {taken: []string{"app=db", "app=cache"}, pods: []labels.Set{{"app": "web"}, {"app": "db"}}, want: []string{"allow: app notin (cache,db)"}},
		"a Pod that meets half of a selector": {
			taken: []string{"app=db,role=primary"}, pods: []labels.Set{{"app": "db", "role": "replica"}, {"app": "db"}, {"app": "web", "role": "primary"}},
			want: []string{"allow: app notin (db)", "allow: role notin (primary)"},
		},
		"a policy for Pods that lack a label": {taken: []string{"!open"}, pods: []labels.Set{{"open": "yes"}, {}}, want: []string{"allow: open"}},
		"Services": {
			taken:    []string{"app=db", "secret"},
			services: []corev1.Service{nodePort("web", labels.Set{"app": "web"}), nodePort("db", labels.Set{"app": "db"}), nodePort("bare", nil), internal},
			want:     []string{"allow: app notin (db),!secret", "expose-web: app=web,!secret"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := facts{pods: c.pods, services: c.services}
			for _, text := range c.taken {
				selector, err := metav1.ParseToLabelSelector(text)
				if err != nil {
					t.Fatal(err)
				}
				f.taken = append(f.taken, *selector)
			}
			var got []string
			for name, spec := range policies(f) {
				if stem, _, _ := strings.Cut(strings.TrimPrefix(name, api.IsolationPrefix), "."); name != denyName {
					got = append(got, stem+": "+parse(t, spec.PodSelector).String())
				}
			}
			if slices.Sort(got); !slices.Equal(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

// parse leaves the meaning of a selector to Kubernetes, which also rejects one that a cluster would.
func parse(t *testing.T, selector metav1.LabelSelector) labels.Selector {
	t.Helper()
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		t.Fatalf("%v: %v", selector, err)
	}
	return parsed
}

var keys, values = []string{"app", "role", "tier"}, []string{"a", "b", ""}

// everyPod returns all that those keys and values can make, with one value that no selector names.
func everyPod() []labels.Set {
	all := []labels.Set{{}}
	for _, key := range keys {
		for _, pod := range all {
			for _, value := range append([]string{"other"}, values...) {
				all = append(all, labels.Merge(pod, labels.Set{key: value}))
			}
		}
	}
	return all
}

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func randomLabels(r *rand.Rand, count int) labels.Set {
	set := labels.Set{}
	for range count {
		set[pick(r, keys)] = pick(r, values)
	}
	return set
}

func randomFacts(r *rand.Rand, pods []labels.Set) facts {
	f := facts{origin: "own", hosts: []string{"192.0.2.2/32", "192.0.2.1/32"}}
	for range r.IntN(4) {
		selector := metav1.LabelSelector{MatchLabels: randomLabels(r, r.IntN(3))}
		for range r.IntN(3) {
			expression := requirement{Key: pick(r, keys), Operator: pick(r, slices.Sorted(maps.Keys(opposites)))}
			if expression.Operator == metav1.LabelSelectorOpIn || expression.Operator == metav1.LabelSelectorOpNotIn {
				expression.Values = []string{pick(r, values), pick(r, values)}
			}
			selector.MatchExpressions = append(selector.MatchExpressions, expression)
		}
		f.taken = append(f.taken, selector)
	}
	for range r.IntN(8) {
		f.pods = append(f.pods, pick(r, pods))
	}
	for i := range r.IntN(3) {
		f.services = append(f.services, nodePort(fmt.Sprint("port-", i), randomLabels(r, 1+r.IntN(2))))
	}
	return f
}

// The namespaces from which a connection can come.
var own, neighbour, platform = labels.Set{api.LabelOrigin: "own"}, labels.Set{api.LabelOrigin: "other"}, labels.Set{"name": "ingress"}

// allows reports whether one of the policies lets a Pod of a namespace connect to a named port.
func allows(t *testing.T, selecting []networkingv1.NetworkPolicySpec, from labels.Set, port string) bool {
	isPeer := func(peer networkingv1.NetworkPolicyPeer) bool {
		return peer.NamespaceSelector != nil && parse(t, *peer.NamespaceSelector).Matches(from)
	}
	isPort := func(p networkingv1.NetworkPolicyPort) bool { return p.Port.StrVal == port }
	return slices.ContainsFunc(selecting, func(spec networkingv1.NetworkPolicySpec) bool {
		return slices.ContainsFunc(spec.Ingress, func(rule networkingv1.NetworkPolicyIngressRule) bool {
			return (len(rule.From) == 0 || slices.ContainsFunc(rule.From, isPeer)) && (len(rule.Ports) == 0 || slices.ContainsFunc(rule.Ports, isPort))
		})
	})
}

// A tenant can give a Pod any labels at any time, so safety is checked for all Pods, and not only for the known ones.
func TestPoliciesNeverAllowWhatOthersDeny(t *testing.T) {
	pods := everyPod()
	var guarded, served, further int
	for seed := range uint64(1500) {
		r := rand.New(rand.NewPCG(seed, 0))
		f := randomFacts(r, pods)
		ours := policies(f)
		selectors := map[string]labels.Selector{}
		for name, spec := range ours {
			selectors[name] = parse(t, spec.PodSelector)
			further += strings.Count(name, ".")
			if faults := validation.IsDNS1123Subdomain(name); faults != nil || !api.IsolationPolicy(name) {
				t.Fatalf("seed %d: the name %s will not do: %v", seed, name, faults)
			}
		}
		var others []labels.Selector
		for _, selector := range f.taken {
			others = append(others, parse(t, selector))
		}
		for _, pod := range pods {
			var selecting []networkingv1.NetworkPolicySpec
			for name, spec := range ours {
				if selectors[name].Matches(pod) {
					selecting = append(selecting, spec)
				}
			}
			expect := func(from labels.Set, port string, want bool) {
				if got := allows(t, selecting, from, port); got != want {
					t.Fatalf("seed %d: a connection from %v to the port %s of %v: allowed is %t\nthe others select %v\nours are %v", seed, from, port, pod, got, others, selectors)
				}
			}
			if len(selecting) == 0 {
				t.Fatalf("seed %d: no policy selects %v, which is open to all", seed, pod)
			}
			taken := slices.ContainsFunc(others, func(s labels.Selector) bool { return s.Matches(pod) })
			known := slices.ContainsFunc(f.pods, func(other labels.Set) bool { return maps.Equal(other, pod) })
			expect(neighbour, "private", false)
			if taken {
				guarded++
			} else if known {
				served++
			}
			if taken || known {
				expect(own, "private", !taken)
				expect(platform, "private", !taken)
			}
			for _, s := range f.services {
				if behind := labels.SelectorFromSet(s.Spec.Selector).Matches(pod); taken || known || !behind {
					expect(neighbour, s.Name, behind && !taken)
				}
			}
		}

		// Caches have no order, and a restart must write nothing.
		slices.Reverse(f.taken)
		slices.Reverse(f.pods)
		slices.Reverse(f.hosts)
		if again := policies(f); !reflect.DeepEqual(again, ours) {
			t.Fatalf("seed %d: in another order, the facts give\n%v\nand not\n%v", seed, again, ours)
		}
	}
	if min(guarded, served, further) < 100 {
		t.Errorf("the seeds gave only %d Pods under another's policy, %d under ours, and %d further selectors", guarded, served, further)
	}
}
