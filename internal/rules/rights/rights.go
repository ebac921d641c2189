// Package rights lists the least that the agent must be allowed on each side. `syncer register` grants these
// rules, and `syncer check` tries them.
package rights

import (
	"errors"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// Needs is what an agent is set to do.
type Needs struct {
	config.Options
	// Set is what the names in Options stand for.
	resources.Set
	// Kept are the resources of the workspaces' objects.
	Kept []schema.GroupResource
	// Account is the ServiceAccount, upstream, whose token the agent renews.
	Account string
	// Default says that the agent labels Namespaces which have no target.
	Default bool
	// Mapped are the cluster's names of Options.Namespaces.
	Mapped []string

	// budgeted says that a workspace has a quota.
	budgeted  bool
	essential bool
}

// Essential leaves out the features that the agent turns off if it lacks their rights.
func (n Needs) Essential() Needs {
	n.Set, n.essential = n.Without(func(resources.Resource) bool { return true }), true
	return n
}

// Keep adds what the agent keeps in a workspace's namespaces: its share of a quota, and the resources of its objects. An
// object that is wrong does not affect the others.
func (n *Needs) Keep(lookup resources.Lookup, workspace config.Workspace) error {
	n.budgeted = n.budgeted || len(workspace.Quota) > 0
	// This leaves out the agent's own default ServiceAccount, whose rule does not depend on any workspace.
	objects, err := resources.NamespaceObjects(config.Options{ExistingNamespaces: true}, workspace)
	for _, object := range objects {
		resource, wrong := resources.Of(lookup, object)
		if err = errors.Join(err, wrong); wrong == nil && !slices.Contains(n.Kept, resource.GroupResource()) {
			n.Kept = append(n.Kept, resource.GroupResource())
		}
	}
	return err
}

// Rules are the rights on one side.
type Rules struct {
	// Global rules are for cluster-scoped objects.
	Global []rbacv1.PolicyRule
	// Namespaced rules hold in the namespaces that the agent serves: all of them, unless it is narrowed.
	Namespaced []rbacv1.PolicyRule
	// Own rules hold in the agent's own namespace.
	Own []rbacv1.PolicyRule
}

const (
	read   = "get list watch"
	write  = read + " create patch delete"
	leases = "leases.coordination.k8s.io"
	crds   = "customresourcedefinitions.apiextensions.k8s.io"
)

// definitions names the CRDs of the resources that the agent publishes.
func (n Needs) definitions() []string {
	var names []string
	for _, resource := range slices.Concat(n.Synced, n.Mirrored, n.Served, n.Shown) {
		if name := catalog.CRDName(resource); resource != resources.Events && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// rule takes a resource as in jobs.batch/status, and verbs with spaces between them.
func rule(resource, verbs string, names ...string) rbacv1.PolicyRule {
	resource, subresource, _ := strings.Cut(resource, "/")
	gr := schema.ParseGroupResource(resource)
	return rbacv1.PolicyRule{
		APIGroups: []string{gr.Group}, Resources: []string{strings.TrimSuffix(gr.Resource+"/"+subresource, "/")},
		Verbs: strings.Fields(verbs), ResourceNames: names,
	}
}

// Upstream returns the rights in a workspace. They are narrowed by Options.Namespaces.
func (n Needs) Upstream() Rules {
	target := api.SyncTargets.GroupResource().String()
	r := Rules{
		Global: []rbacv1.PolicyRule{
			rule(target, read+" patch", n.SyncTargetName),
			rule(target+"/status", "patch", n.SyncTargetName),
			rule("logicalclusters.core.kcp.io", "get", "cluster"),
		},
		Namespaced: []rbacv1.PolicyRule{
			rule(kinds.ConfigMaps, read+" patch"),
			rule(kinds.Secrets, read+" patch create"),
			rule(kinds.Secrets, "delete", api.AnchorName(n.SyncTargetName)),
			rule(kinds.ServiceAccounts, "list watch"),
			rule(kinds.ServiceAccounts+"/token", "create"),
			rule(resources.Events.String(), "get create patch"),
		},
		Own: []rbacv1.PolicyRule{rule(kinds.ServiceAccounts+"/token", "create", n.Account)},
	}
	published := append([]string{catalog.CRDName(api.SyncTargets.GroupResource())}, n.definitions()...)
	places := len(n.Namespaces) == 0 && !n.essential
	if places {
		placements := api.Placements.GroupResource()
		published = append(published, catalog.CRDName(placements))
		r.Global = append(r.Global, rule(target, read), rule(placements.String(), read), rule(placements.String()+"/status", "patch"))
	}
	for _, resource := range n.Synced {
		verbs := read + " patch"
		if kind, _ := kinds.For(resource, nil); kind.TTL != "" {
			verbs += " delete"
		}
		r.Namespaced = append(r.Namespaced, rule(resource.String(), verbs), rule(resource.String()+"/status", "patch"))
	}
	for _, resource := range n.Mirrored {
		if resource != resources.Events {
			r.Namespaced = append(r.Namespaced, rule(resource.String(), write), rule(resource.String()+"/status", "patch"))
		}
	}

	for _, resource := range n.Shown {
		r.Global = append(r.Global, rule(resource.String(), write), rule(resource.String()+"/status", "patch"))
	}
	if len(n.Namespaces) == 0 && !n.essential {
		r.Global = append(r.Global, n.typePolicies()...)
		for _, kind := range webhook.PolicyKinds {
			const group = ".admissionregistration.k8s.io"
			r.Global = append(r.Global, rule(kind.Policies+group, "list watch"), rule(kind.Bindings+group, "list watch"))
		}
		r.Global = append(r.Global, rule("clusterrolebindings.rbac.authorization.k8s.io", "get", api.ReadersName(n.SyncTargetName)))
	}
	if n.Default || !n.essential {
		r.Global = append(r.Global, rule(kinds.Namespaces, "patch", n.Namespaces...))
	}
	if len(n.Namespaces) > 0 {
		r.Global = append(r.Global, rule(crds, read, published...), rule(kinds.Namespaces, read, append([]string{"default"}, n.Namespaces...)...))
		r.Namespaced = append(r.Namespaced, rule("rolebindings.rbac.authorization.k8s.io", "get patch", api.InstallName(n.SyncTargetName)))
	} else {
		r.Global = append(r.Global, rule(crds, read+" create"), rule(crds, "update", published...),
			rule(kinds.Namespaces, read), rule("apibindings.apis.kcp.io", "list"))
		for _, kind := range slices.Sorted(maps.Keys(webhook.Resources)) {
			r.Global = append(r.Global, rule(webhook.Resources[kind].GroupResource().String(), "list watch"))
		}
	}
	return r
}

// typePolicies returns the right to make the admission policies that check types, and no others.
func (n Needs) typePolicies() []rbacv1.PolicyRule {
	var names []string
	for _, crd := range n.definitions() {
		names = append(names, api.TypePolicyName(crd))
	}
	if names == nil {
		return nil
	}
	return []rbacv1.PolicyRule{
		rule("validatingadmissionpolicies.admissionregistration.k8s.io", "get create patch", names...),
		rule("validatingadmissionpolicybindings.admissionregistration.k8s.io", "get create patch", names...),
	}
}

// Webhooks returns the further rights in a workspace by which kcp can call webhooks. Their lack costs nothing else.
func (n Needs) Webhooks() (rules []rbacv1.PolicyRule) {
	if n.Gateway == "" || len(n.Namespaces) > 0 {
		return nil
	}
	for _, kind := range slices.Sorted(maps.Keys(webhook.Resources)) {
		rules = append(rules, rule(webhook.Resources[kind].GroupResource().String(), "create patch delete"))
	}
	return append(rules, rule(crds, "patch"))
}

// Cluster returns the rights in the cluster. They are narrowed by Options.ExistingNamespaces.
func (n Needs) Cluster() Rules {
	r := Rules{
		Namespaced: []rbacv1.PolicyRule{
			rule(kinds.ConfigMaps, write), rule(kinds.Secrets, write),
			rule("pods", read), rule("horizontalpodautoscalers.autoscaling", read), rule(kinds.Claims, "list patch delete"),
			// The agent's own policies isolate the workspaces, and leave the ports of exposed Services open.
			rule("networkpolicies.networking.k8s.io", write), rule(kinds.Services, read),
		},
		Own: []rbacv1.PolicyRule{rule("services", "list watch")},
	}
	if n.LeaderElect {
		r.Own = append(r.Own, rule(leases, "create"), rule(leases, "get update", api.InstallName(n.SyncTargetName)))
	}
	if n.CredentialsDir != "" {
		r.Own = append(r.Own, rule(kinds.Secrets, read+" create patch"))
	}
	if n.ExistingNamespaces && !n.essential {
		r.Own = append(r.Own, rule("pods", "list watch")) // Those of the name servers.
	}
	if n.Gateway != "" {
		// A WebSocket is opened with get, and SPDY with create.
		const open = "get create"
		r.Namespaced = append(r.Namespaced,
			rule("pods/log", "get"), rule("pods/exec", open), rule("pods/attach", open), rule("pods/portforward", open))
	}
	if n.Gateway != "" && !n.essential {
		r.Namespaced = append(r.Namespaced, rule("pods/eviction", "create"), rule("pods/ephemeralcontainers", "patch"), rule("pods/resize", "patch"),
			rule("pods/proxy", "get create update patch delete"), rule("pods.metrics.k8s.io", "list"))
	}
	if !n.essential {
		r.Namespaced = append(r.Namespaced, rule("pods/status", "patch"))
	}
	for _, resource := range n.Shown {
		r.Global = append(r.Global, rule(resource.String(), "list watch"))
	}
	if !n.essential {
		// Isolated Pods stay open to the addresses of the API servers.
		r.Global = append(r.Global, rule(kinds.EndpointSlices, "list watch", "kubernetes"))
		// Each workspace has a checkpoint, by which the agent notices a restore of kcp.
		r.Own = append(r.Own, rule(leases, "get create patch"))
	}
	for _, resource := range n.Synced {
		r.Namespaced = append(r.Namespaced, rule(resource.String(), write))
	}
	for _, resource := range n.Mirrored {
		verbs := read + " delete"
		if resource == resources.Events {
			verbs = read
		} else if !n.essential {
			verbs = read + " patch delete"
		}
		r.Namespaced = append(r.Namespaced, rule(resource.String(), verbs))
	}
	for _, resource := range n.Kept {
		r.Namespaced = append(r.Namespaced, rule(resource.String(), "list watch create patch"))
	}

	if n.ExistingNamespaces {
		r.Global = append(r.Global, rule(kinds.Namespaces, "get", "kube-system"), rule(crds, read, n.definitions()...))
		r.Global = append(r.Global, ReadNamespaces(n.Mapped)...)
	} else {
		r.Global = append(r.Global, rule(kinds.Namespaces, write), rule(crds, read), rule("nodes", "list watch"))
		r.Namespaced = append(r.Namespaced, rule(kinds.ServiceAccounts, "list watch create patch"))
	}
	if !n.ExistingNamespaces && !n.essential {
		r.Global = append(r.Global, rule("priorityclasses.scheduling.k8s.io", "list watch")) // One of them may be the default.
	}
	if n.budgeted && !n.essential {
		r.Namespaced = append(r.Namespaced, rule("resourcequotas", write), rule(resources.Events.String(), "list watch"))
	}
	return r
}

// NameServer returns the rights of the shared name server, in the agent's namespace.
func NameServer() []rbacv1.PolicyRule { return []rbacv1.PolicyRule{rule(kinds.Services, "list watch")} }

// ReadNamespaces returns the right to follow these Namespaces. A rule without names would allow all.
func ReadNamespaces(names []string) []rbacv1.PolicyRule {
	if len(names) == 0 {
		return nil
	}
	return []rbacv1.PolicyRule{rule(kinds.Namespaces, read, slices.Clone(names)...)}
}
