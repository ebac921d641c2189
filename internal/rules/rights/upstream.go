package rights

import (
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

const (
	read  = "get list watch"
	write = read + " create patch delete"
	crds  = "customresourcedefinitions.apiextensions.k8s.io"
)

// Upstream returns the rights in a workspace. They are narrowed by Options.Namespaces.
func (n Needs) Upstream() Rules {
	target := api.SyncTargets.GroupResource().String()
	r := Rules{
		Global: []rbacv1.PolicyRule{
			rule(target, read+" patch", n.SyncTargetName),
			rule(target+"/status", "patch", n.SyncTargetName),
			rule("logicalclusters.core.kcp.io", "get", "cluster"),
			rule(kinds.Namespaces, "patch", n.Namespaces...),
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
	for _, resource := range n.Synced {
		verbs := read + " patch"
		kind, _ := kinds.For(resource, nil) // Only settings can be wrong.
		if kind.TTL != "" {
			verbs += " delete"
		}
		if kind.Budget {
			r.Namespaced = append(r.Namespaced, rule("*.*/scale", "get")) // The owner of a Pod can be of any kind.
		}
		r.Namespaced = append(r.Namespaced, rule(resource.String(), verbs), rule(resource.String()+"/status", "patch"))
	}
	for _, resource := range n.mirroredObjects() {
		r.Namespaced = append(r.Namespaced, rule(resource.String(), write), rule(resource.String()+"/status", "patch"))
	}
	r.Namespaced = append(r.Namespaced, n.apiServer()...)
	if len(n.Namespaces) == 0 {
		r.Global = append(r.Global, n.wholeWorkspace()...)
		return r
	}
	r.Global = append(r.Global, rule(crds, read, n.published()...), rule(kinds.Namespaces, read, append([]string{"default"}, n.Namespaces...)...))
	r.Namespaced = append(r.Namespaced, rule("rolebindings.rbac.authorization.k8s.io", "get patch", api.InstallName(n.SyncTargetName)))
	return r
}

// apiServer returns the right to keep the Service kubernetes and its endpoints. RBAC cannot limit a creation to one name.
func (n Needs) apiServer() (rules []rbacv1.PolicyRule) {
	if services, _ := n.Get(kinds.Services); !services.Synced || len(n.Namespaces) > 0 && !slices.Contains(n.Namespaces, "default") {
		return nil
	}
	for _, name := range kinds.APIServerResources {
		if resource, _ := n.Get(name); resource.Synced {
			rules = append(rules, rule(name, "create"), rule(name, "delete", api.APIServerService))
		}
	}
	return rules
}

// published names the CRDs that the agent uses in a workspace: that of its SyncTarget, and those of the cluster's resources.
func (n Needs) published() []string {
	return append([]string{catalog.CRDName(api.SyncTargets.GroupResource())}, n.definitions()...)
}

// wholeWorkspace returns the rights of an agent that is not narrowed to some namespaces.
func (n Needs) wholeWorkspace() []rbacv1.PolicyRule {
	const admission = ".admissionregistration.k8s.io"
	placements, rosters, reports := api.Placements.GroupResource(), api.Rosters.GroupResource(), api.ClusterReports.GroupResource()
	rules := []rbacv1.PolicyRule{
		rule(kinds.Namespaces, read),
		rule(api.SyncTargets.GroupResource().String(), read),
		rule(placements.String(), read),
		rule(placements.String()+"/status", "patch"),
		rule(rosters.String(), write),
		rule(reports.String(), write),
		rule(crds, read+" create"),
		rule(crds, "update", append(n.published(), catalog.CRDName(placements), catalog.CRDName(rosters), catalog.CRDName(reports))...),
		rule("apibindings.apis.kcp.io", "list"),
		rule("clusterrolebindings.rbac.authorization.k8s.io", "get", api.ReadersName(n.SyncTargetName)),
	}
	for _, resource := range n.Shown {
		rules = append(rules, rule(resource.String(), write), rule(resource.String()+"/status", "patch"))
	}
	if slices.Contains(n.Served, schema.GroupResource{Resource: translate.Volumes}) {
		rules = append(rules, rule(translate.Volumes, "get")) // A claim that names a user's own volume is refused.
	}
	if n.NodesInUse {
		rules = append(rules, rule(kinds.Nodes, write), rule(kinds.Nodes+"/status", "patch"))
	}
	for _, kind := range webhook.PolicyKinds {
		rules = append(rules, rule(kind.Policies+admission, "list watch"), rule(kind.Bindings+admission, "list watch"))
	}
	for _, kind := range slices.Sorted(maps.Keys(webhook.Resources)) {
		rules = append(rules, rule(webhook.Resources[kind].GroupResource().String(), "list watch"))
	}
	return slices.Concat(rules, n.typePolicies(), n.webhooks())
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

// webhooks returns the rights with which the agent sends kcp's calls of webhooks through the gateway.
func (n Needs) webhooks() (rules []rbacv1.PolicyRule) {
	if n.Gateway == "" {
		return nil
	}
	for _, kind := range slices.Sorted(maps.Keys(webhook.Resources)) {
		rules = append(rules, rule(webhook.Resources[kind].GroupResource().String(), "create patch delete"))
	}
	return append(rules, rule(crds, "patch"))
}
