package register

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	rbacclient "k8s.io/client-go/kubernetes/typed/rbac/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/install"
	"github.com/kcp-syncer/syncer/internal/printable"
)

// granted are the verbs that an agent has, by what they are for and where.
type granted map[string]sets.Set[string]

// grantedBy follows the agent's bindings among some objects to their roles.
func grantedBy(objects []runtime.Object) granted {
	roles, g := map[string][]rbacv1.PolicyRule{}, granted{}
	for _, o := range objects {
		switch role := o.(type) {
		case *rbacv1.ClusterRole:
			roles["ClusterRole "+role.Name] = role.Rules
		case *rbacv1.Role:
			roles["Role "+role.Name] = role.Rules
		}
	}
	for _, o := range objects {
		switch binding := o.(type) {
		case *rbacv1.ClusterRoleBinding:
			if len(binding.Subjects) > 0 && binding.Subjects[0].Kind == rbacv1.ServiceAccountKind {
				g.add(roles["ClusterRole "+binding.RoleRef.Name], "")
			}
		case *rbacv1.RoleBinding:
			g.add(roles[binding.RoleRef.Kind+" "+binding.RoleRef.Name], " in "+binding.Namespace)
		}
	}
	return g
}

func (g granted) add(rules []rbacv1.PolicyRule, where string) {
	for _, rule := range rules {
		names := []string{""}
		if len(rule.ResourceNames) > 0 {
			names = rule.ResourceNames
		}
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				for _, name := range names {
					what := strings.TrimSpace(schema.GroupResource{Group: group, Resource: resource}.String()+" "+name) + where
					g[what] = g[what].Union(sets.New(rule.Verbs...))
				}
			}
		}
	}
}

// changes are lines that start with + or -.
type changes []string

func (c changes) String() string { return "\n  " + strings.Join(c, "\n  ") }

func changesBetween(before, after granted) (c changes) {
	note := func(sign string, has, lacks granted) {
		for _, what := range slices.Sorted(maps.Keys(has)) {
			if verbs := has[what].Difference(lacks[what]); verbs.Len() > 0 {
				c = append(c, printable.Line(fmt.Sprintf("%s %s: %s", sign, what, strings.Join(sets.List(verbs), ", "))))
			}
		}
	}
	note("+", after, before)
	note("-", before, after)
	return c
}

// changes compares the roles and bindings that the agent has with those that it is to get.
func (w *upstream) changes(ctx context.Context, wanted []runtime.Object, target string) (changes, error) {
	client, err := rbacclient.NewForConfigAndClient(w.server.Config, w.server.HTTP)
	if err != nil {
		return nil, err
	}
	name := api.InstallName(target)
	bindings, err := client.RoleBindings("").List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	if err != nil {
		return nil, err
	}
	var present []runtime.Object
	for _, binding := range bindings.Items {
		present = append(present, &binding)
	}
	keep := func(o runtime.Object, failure error) {
		if failure == nil {
			present = append(present, o)
		} else if !apierrors.IsNotFound(failure) {
			err = failure
		}
	}
	keep(client.ClusterRoleBindings().Get(ctx, name, metav1.GetOptions{}))
	keep(client.ClusterRoles().Get(ctx, name, metav1.GetOptions{}))
	keep(client.ClusterRoles().Get(ctx, name+install.NamespacedSuffix, metav1.GetOptions{}))
	keep(client.Roles(api.AgentsNamespace).Get(ctx, name, metav1.GetOptions{}))
	return changesBetween(grantedBy(present), grantedBy(wanted)), err
}
