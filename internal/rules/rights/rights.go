// Package rights lists the least that the agent must be allowed on each side. `syncer register` grants these rules,
// and `syncer check` tries them. The rules for the cluster are a table in the chart, which Helm reads too.
package rights

import (
	"errors"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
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
	// Mapped are the cluster's names of Options.Namespaces.
	Mapped []string

	// budgeted says that a workspace has a quota.
	budgeted bool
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

// Include adds what the agent needs for the workspaces of another Needs.
func (n *Needs) Include(other Needs) {
	n.budgeted, n.Mapped = n.budgeted || other.budgeted, slices.Concat(n.Mapped, other.Mapped)
	for _, resource := range other.Kept {
		if !slices.Contains(n.Kept, resource) {
			n.Kept = append(n.Kept, resource)
		}
	}
}

// Rules are the rights on one side.
type Rules struct {
	// Global rules are for cluster-scoped objects.
	Global []rbacv1.PolicyRule
	// Namespaced rules hold in the namespaces that the agent serves: all of them, unless it is narrowed.
	Namespaced []rbacv1.PolicyRule
	// Own rules hold in the agent's own namespace.
	Own []rbacv1.PolicyRule
	// Workspace rules let an agent with existing namespaces follow the cluster's Namespaces that are in Needs.Mapped.
	Workspace []rbacv1.PolicyRule
}

// mirroredObjects returns the mirrored resources without Events, which are relayed and need other rights.
func (n Needs) mirroredObjects() []schema.GroupResource {
	return slices.DeleteFunc(slices.Clone(n.Mirrored), func(r schema.GroupResource) bool { return r == resources.Events })
}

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
