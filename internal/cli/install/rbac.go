package install

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// NamespacedSuffix ends the name of the ClusterRole that a narrowed agent has in each of its namespaces.
const NamespacedSuffix = ":namespaced"

// grantee is the agent on one side: its ServiceAccount, and the name of its Role and RoleBindings.
type grantee struct{ namespace, account, name string }

// grant gives the rules under a cluster-scoped name. If narrow, the namespaced ones are left for grantIn to bind.
func (g grantee) grant(name string, rules rights.Rules, narrow bool) []Object {
	own := metav1.ObjectMeta{Namespace: g.namespace, Name: g.name}
	objects := []Object{
		&rbacv1.Role{ObjectMeta: own, Rules: rules.Own},
		&rbacv1.RoleBinding{ObjectMeta: own, Subjects: g.subjects(), RoleRef: roleRef("Role", g.name)},
	}
	if !narrow {
		return append(objects, g.grantEverywhere(name, slices.Concat(rules.Global, rules.Namespaced))...)
	}
	objects = append(objects, g.grantEverywhere(name, rules.Global)...)
	return append(objects, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: name + NamespacedSuffix}, Rules: rules.Namespaced})
}

func (g grantee) grantEverywhere(name string, rules []rbacv1.PolicyRule) []Object {
	meta := metav1.ObjectMeta{Name: name}
	return []Object{
		&rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules},
		&rbacv1.ClusterRoleBinding{ObjectMeta: meta, Subjects: g.subjects(), RoleRef: roleRef("ClusterRole", name)},
	}
}

// grantIn binds a ClusterRole. A Role would go with a deleted namespace while the agent still has work in it.
func (g grantee) grantIn(namespace, name string) Object {
	return &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: g.name},
		Subjects:   g.subjects(), RoleRef: roleRef("ClusterRole", name+NamespacedSuffix),
	}
}

func (g grantee) subjects() []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: g.namespace, Name: g.account}}
}

func roleRef(kind, name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
}
