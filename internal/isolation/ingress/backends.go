package ingress

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/isolation/enforce"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// An ingress controller follows an ExternalName from its own place in the network, where no workspace's isolation
// holds. No name is safe by its looks: whoever owns a domain can point it at any address in the cluster, at any time.

// Backends returns the names of the Services that an Ingress leads to.
func Backends(ingress *unstructured.Unstructured) (names []string) {
	for _, path := range []field.Path{"spec.defaultBackend.service.name", "spec.rules[*].http.paths[*].backend.service.name"} {
		for _, name := range path.Values(ingress.Object) {
			names = append(names, fmt.Sprint(name))
		}
	}
	if name := ingress.GetAnnotations()["nginx.ingress.kubernetes.io/default-backend"]; name != "" {
		names = append(names, name)
	}
	return names
}

// ExternalName returns what a Service of that type names, and nothing for any other.
func ExternalName(service *unstructured.Unstructured) string {
	if field.Path("spec.type").Text(service.Object) != string(corev1.ServiceTypeExternalName) {
		return ""
	}
	return field.Path("spec.externalName").Text(service.Object)
}

// ErrExternalName refuses an Ingress that leads to such a Service, and such a Service that an Ingress leads to.
func ErrExternalName(ingress, service string) error {
	return fmt.Errorf("the Ingress %s leads to the Service %s of type ExternalName, which could name anything inside the cluster: "+
		"lead it to a Service with a selector, such as that of a proxy, or to one with Endpoints", ingress, service)
}

// ends returns the Services of which an object is one half of such a pair: those that an Ingress leads to, or a
// Service itself if it is of type ExternalName.
func ends(resource string, obj *unstructured.Unstructured) []string {
	switch {
	case resource == Resource:
		return Backends(obj)
	case ExternalName(obj) != "":
		return []string{obj.GetName()}
	}
	return nil
}

// pairs lets only the first half of a pair go down.
type pairs struct {
	resources  *workspace.Resources
	failures   *report.Failures
	translator *translate.Translator

	// mu is held while a half is judged, and admitted has the ends of those that the cache does not show yet.
	mu       sync.Mutex
	admitted sync.Map // of admission, by Ref
}

type admission struct {
	ends []string
	at   time.Time
}

func (p *pairs) admit(ctx context.Context, proposal workspace.Proposal) error {
	added := ends(proposal.Resource, proposal.Want)
	if running := proposal.Running; running != nil && ExternalName(running.Content) == ExternalName(proposal.Want) {
		had := ends(proposal.Resource, running.Content)
		added = slices.DeleteFunc(added, func(name string) bool { return slices.Contains(had, name) })
	}
	if len(added) == 0 {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.check(ctx, proposal.Ref, added, proposal.Trial)
	if err == nil && !proposal.Trial {
		p.admitted.Store(proposal.Ref, &admission{added, time.Now()})
	}
	return err
}

// copyChanged forgets an admission once the cache shows its outcome.
func (p *pairs) copyChanged(c workspace.ResourceChange) {
	if noted, found := p.admitted.Load(c.Ref()); found && c.After != nil && c.After.Whole() {
		shown := ends(c.Resource.Name, c.After.Decode())
		if !slices.ContainsFunc(noted.(*admission).ends, func(name string) bool { return !slices.Contains(shown, name) }) {
			p.admitted.CompareAndDelete(c.Ref(), noted)
		}
	}
}

// check refuses an object if one of the other kind has any of these ends.
func (p *pairs) check(ctx context.Context, ref workspace.Ref, services []string, withOriginals bool) error {
	others, err := p.counterparts(ctx, ref, services, withOriginals)
	if err != nil {
		return err
	}
	for _, other := range slices.Sorted(maps.Keys(others)) {
		for _, service := range others[other] {
			switch {
			case !slices.Contains(services, service):
			case ref.Resource == Resource:
				return enforce.Refuse(ErrExternalName(ref.Name, service))
			default:
				return enforce.Refuse(ErrExternalName(other, service))
			}
		}
	}
	return nil
}

// counterparts returns, by name, the ends of the objects of the other kind that may concern some Services. The operator
// vouches for those among its own objects. Originals count for a trial, since their copies may be a moment away.
func (p *pairs) counterparts(ctx context.Context, ref workspace.Ref, services []string, withOriginals bool) (map[string][]string, error) {
	apiVersion, kind, resource := "v1", "Service", kinds.Services
	if ref.Resource == kinds.Services {
		apiVersion, kind, resource = workspace.Ingresses.GroupVersion().String(), "Ingress", Resource
	}
	r, err := p.resources.OfKind(apiVersion, kind)
	if err != nil {
		return nil, p.resources.NotRunning(resource)
	} else if r == nil {
		return nil, nil
	} else if err := r.Cluster.Listed(ref.Namespace); err != nil {
		return nil, err
	}
	// The admissions come first: one that is forgotten meanwhile is in the cache by then.
	found := p.pending(resource, ref.Namespace)
	concerned := func(o *watch.Object) bool {
		return slices.ContainsFunc(services, o.Mentions) && !p.translator.IsNamespaceObject(r.GroupKind(), o.Name)
	}
	for _, o := range r.Cluster.In(ref.Namespace) {
		if concerned(o) {
			copied, err := r.Cluster.Load(ctx, o)
			if err != nil {
				return nil, err
			}
			found[o.Name] = append(found[o.Name], ends(resource, copied.Content)...)
		}
	}
	for _, o := range r.Upstream.In(ref.Namespace) {
		if !withOriginals || !o.Whole() || o.Deleting || !concerned(o) {
			continue
		}
		// A client that has just changed an original is judged by that, and not by the copy that is about to follow.
		if reason, _ := p.failures.Get(workspace.Ref{Resource: resource, Namespace: ref.Namespace, Name: o.Name}); reason == "" {
			found[o.Name] = ends(resource, o.Decode())
		}
	}
	return found, nil
}

// pending returns, by name, the ends of the admitted objects whose writes may still be under way.
func (p *pairs) pending(resource, namespace string) map[string][]string {
	found := map[string][]string{}
	for key, noted := range p.admitted.Range {
		ref, a := key.(workspace.Ref), noted.(*admission)
		if time.Since(a.at) > queue.Timeout {
			p.admitted.CompareAndDelete(key, noted)
		} else if ref.Resource == resource && ref.Namespace == namespace {
			found[ref.Name] = slices.Clone(a.ends)
		}
	}
	return found
}
