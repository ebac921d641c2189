package ingress

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/isolation/enforce"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Note returns what is kept of every Ingress in the cluster: when it was made, and then its Hosts.
func Note(o *watch.Object) []string {
	return append([]string{o.Text("metadata.creationTimestamp")}, Hosts(o.Decode())...)
}

// notedHosts takes nil.
func notedHosts(o *watch.Object) []string {
	if o == nil || len(o.Notes) == 0 {
		return nil
	}
	return o.Notes[1:]
}

// Rule judges one workspace's Ingresses, and the Services that they lead to.
type Rule struct {
	// releases ends the claims of hosts that the workspace has given up.
	releases *queue.Queue[release, struct{}]

	allowed    Allowed
	origin     string
	namespaces workspace.View
	// claims is nil where the agent may see no namespace but the workspace's own.
	claims *Claims
	pairs  *pairs
}

type release struct {
	host string
	gone time.Time
}

// Setup holds a workspace's Ingresses to the rule. The claims are the whole agent's.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, copies enforce.Copies, claims *Claims) {
	r := &Rule{
		allowed: views.Translator.Isolation.Hosts, origin: views.Translator.Origin, namespaces: views.Cluster.Namespaces,
		pairs: &pairs{resources: views.Resources, failures: reporter.Failures, translator: views.Translator},
	}
	if !views.Scope.OperatorsNamespaces {
		r.claims = claims
	}
	r.releases = report.ChoreQueue(reporter, 1, func(ctx context.Context, key release, _ *queue.Turn[struct{}]) error {
		return claims.release(ctx, r.origin, key.host, key.gone)
	})
	r.watch(ctx, views, enforce.Setup(ctx, views, reporter, copies, r).Recheck)
}

// watch calls recheck after each change that may end a violation.
func (r *Rule) watch(ctx context.Context, views *workspace.Views, recheck func()) {
	views.Resources.Cluster.Add(ctx, func(c workspace.ResourceChange) {
		if r.Covers(c.Resource) {
			r.pairs.copyChanged(c)
			r.copyChanged(c, recheck)
		}
	})
	if wanted, _ := views.Resources.Wanted().Get(Resource); wanted.Synced && wanted.Err == nil {
		views.Cluster.View(ctx, workspace.Ingresses).OnAnyChange(ctx, func(c watch.Change) {
			if len(lostHosts(c)) > 0 {
				recheck()
			}
		})
	}
}

func (r *Rule) copyChanged(c workspace.ResourceChange, recheck func()) {
	if r.claims != nil && c.Resource.Name == Resource {
		for _, host := range lostHosts(c.Change.Change) {
			r.releases.Add(release{host, time.Now()})
		}
	}
	if c.Before != nil && (c.After == nil || c.Before.Text("spec") != c.After.Text("spec") || c.Before.Text("metadata.annotations") != c.After.Text("metadata.annotations")) {
		recheck()
	}
}

func lostHosts(c watch.Change) []string { return without(notedHosts(c.Before), notedHosts(c.After)) }

func without(hosts, others []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return slices.Contains(others, host) })
}

// Covers is that of enforce.Rule.
func (r *Rule) Covers(resource *workspace.Resource) bool {
	return resource.Name == Resource || resource.Name == kinds.Services
}

// Admit is that of enforce.Rule. An edit that leaves an Ingress's routes as they are is judged only by the hosts that it adds.
func (r *Rule) Admit(ctx context.Context, p workspace.Proposal) error {
	if p.Resource == kinds.Services {
		return r.pairs.admit(ctx, p)
	}
	hosts := Hosts(p.Want)
	if p.Running != nil && sameRoutes(p.Want.Object, p.Running.Content.Object) {
		hosts = without(hosts, Hosts(p.Running.Content))
	}
	holders, err := r.checkHosts(p.Kind, p.Namespace, hosts)
	if err != nil {
		return err
	}
	if err := r.pairs.admit(ctx, p); err != nil || p.Trial || r.claims == nil {
		return err
	}
	fresh := slices.DeleteFunc(hosts, func(host string) bool {
		_, held := heldSince(host, holders)
		return held
	})
	if len(fresh) == 0 {
		return nil
	}
	// A claim lapses, so it is no guard against what a broken watch has missed.
	if p.Kind.Cluster.Err(nil) != nil {
		return queue.ErrStale
	}
	// An Ingress that the cluster refuses is tried again and again, and would keep its claims for good.
	if _, err := p.Try(ctx); apierrors.IsAlreadyExists(err) {
		return nil // The apply finds out whose that one is, and takes no host.
	} else if err != nil {
		return workspace.Refusal(p.Want, p.Kind.Cluster.Server.Explain(err))
	}
	return r.claims.claim(ctx, r.origin, fresh)
}

func sameRoutes(a, b map[string]any) bool {
	return !slices.ContainsFunc([]field.Path{"spec.rules", "spec.defaultBackend", "spec.tls"}, func(path field.Path) bool {
		return !reflect.DeepEqual(path.Get(a), path.Get(b))
	})
}

// Audit is that of enforce.Rule. Of an Ingress and its ExternalName, the Ingress gets the Warning.
func (r *Rule) Audit(ctx context.Context, resource *workspace.Resource, namespace string, copied *apply.Object) error {
	if resource.Name != Resource {
		return nil
	}
	_, err := r.checkHosts(resource, namespace, Hosts(copied.Content))
	return cmp.Or(err, r.pairs.check(ctx, workspace.Ref{Resource: Resource, Namespace: namespace, Name: copied.Name}, Backends(copied.Content), false))
}

// checkHosts also returns the Ingresses of the cluster that have one of the hosts.
func (r *Rule) checkHosts(ingresses *workspace.Resource, namespace string, hosts []string) (holders []Holder, _ error) {
	if err := enforce.Refuse(r.allowed.Check(hosts)); err != nil || r.claims == nil {
		return nil, err
	}
	if err := cmp.Or(ingresses.Cluster.Listed(namespace), r.namespaces.Listed(namespace)); err != nil {
		return nil, err
	}
	for _, o := range ingresses.Cluster.Everything() {
		theirs := notedHosts(o)
		if !slices.ContainsFunc(theirs, func(a string) bool { return slices.ContainsFunc(hosts, func(b string) bool { return overlap(a, b) }) }) {
			continue
		}
		created, _ := time.Parse(time.RFC3339, o.Notes[0]) // One of no known age counts as the oldest.
		holders = append(holders, Holder{
			Hosts: theirs, Created: created, Operators: workspace.OriginOf(o) == "",
			// What a controller makes in one of the workspace's namespaces, such as cert-manager's solver, has no label.
			Own: ingresses.Cluster.Labelled(o) || r.namespaces.Labelled(r.namespaces.Client.Get("", o.Namespace)),
		})
	}
	return holders, enforce.Refuse(r.allowed.Free(hosts, holders))
}
