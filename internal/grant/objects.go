package grant

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// accountObjects returns the agent's account in a namespace, with its rights there and in the whole workspace.
func accountObjects(needs rights.Needs, namespace string, inNamespace, everywhere []rbacv1.PolicyRule) []runtime.Object {
	name, account, subjects := api.InstallName(needs.SyncTargetName), metav1.ObjectMeta{Namespace: namespace, Name: needs.Account}, subjectsOf(namespace, needs.Account)
	own, global := metav1.ObjectMeta{Namespace: namespace, Name: name}, metav1.ObjectMeta{Name: name}
	return []runtime.Object{
		// The empty target keeps a default cluster from taking the namespace up.
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, Labels: map[string]string{api.LabelTarget: ""}}},
		&corev1.ServiceAccount{ObjectMeta: account},
		// The agent's tokens are bound to this Secret, which is empty.
		&corev1.Secret{ObjectMeta: account},
		&rbacv1.Role{ObjectMeta: own, Rules: inNamespace},
		&rbacv1.RoleBinding{ObjectMeta: own, Subjects: subjects, RoleRef: roleRef("Role", name)},
		&rbacv1.ClusterRole{ObjectMeta: global, Rules: everywhere},
		&rbacv1.ClusterRoleBinding{ObjectMeta: global, Subjects: subjects, RoleRef: roleRef("ClusterRole", name)},
	}
}

func subjectsOf(namespace, account string) []rbacv1.Subject {
	return []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: account}}
}

// HomeObjects returns what an agent needs in its home besides its SyncTarget.
func HomeObjects(needs rights.Needs) []runtime.Object {
	rules := needs.Home()
	return accountObjects(needs, mailbox.Namespace(needs.SyncTargetName), rules.Own, rules.Global)
}

// Objects returns what an agent needs in a workspace besides its SyncTarget.
func Objects(needs rights.Needs) []runtime.Object {
	name, rules, subjects := api.InstallName(needs.SyncTargetName), needs.Upstream(), subjectsOf(api.AgentsNamespace, needs.Account)
	everywhere := rules.Global
	if len(needs.Namespaces) == 0 {
		everywhere = slices.Concat(rules.Global, rules.Namespaced)
	}
	objects := accountObjects(needs, api.AgentsNamespace, rules.Own, everywhere)
	// Each served namespace binds a ClusterRole. A Role would go with a deleted namespace while the agent still has work there.
	namespaced := name + install.NamespacedSuffix
	if len(needs.Namespaces) > 0 {
		objects = append(objects, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: namespaced}, Rules: rules.Namespaced})
	}
	for _, namespace := range needs.Namespaces {
		meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
		objects = append(objects, &rbacv1.RoleBinding{ObjectMeta: meta, Subjects: subjects, RoleRef: roleRef("ClusterRole", namespaced)})
	}
	readersRole, readersBinding := rights.Readers(needs.SyncTargetName)
	return append(objects, readersRole, readersBinding)
}

func roleRef(kind, name string) rbacv1.RoleRef {
	return rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind, Name: name}
}

// ToUnstructured returns an object as it is applied: with its kind, and without a status.
func ToUnstructured(o runtime.Object) (*unstructured.Unstructured, error) {
	u := &unstructured.Unstructured{}
	err := scheme.Scheme.Convert(o, u, nil)
	delete(u.Object, "status")
	return u, err
}
