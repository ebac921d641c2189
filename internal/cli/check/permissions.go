package check

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// grants are the rules that must hold in each namespace. Those under "" must hold everywhere.
type grants map[string][]rbacv1.PolicyRule

func spread(rules rights.Rules, served []string, own string) grants {
	g := grants{metav1.NamespaceAll: slices.Concat(rules.Global, rules.Workspace)}
	for _, namespace := range served {
		g[namespace] = slices.Concat(g[namespace], rules.Namespaced)
	}
	if own != "" {
		g[own] = slices.Concat(g[own], rules.Own)
	}
	return g
}

var everywhere = []string{metav1.NamespaceAll}

func (s *setup) tryRights(ctx context.Context) (string, error) {
	if s.cluster == nil {
		return "", errNoCluster
	}
	served := everywhere
	if s.options.ExistingNamespaces {
		if served = s.needs.Mapped; len(served) == 0 {
			return "", skipped("a workspace's identity, for the names of its namespaces")
		}
	}
	rules, err := s.needs.Cluster()
	if err != nil {
		return "", err
	}
	return s.cluster.tryGrants(ctx, s.options.SyncTargetName, spread(rules, served, s.options.AgentNamespace))
}

func (w *checkedWorkspace) tryRights(ctx context.Context) (string, error) {
	if w.upstream == nil {
		return "", errNoUpstream
	}
	needs := w.needs
	var accountNamespace string
	accountNamespace, needs.Account = w.renewedAccount()
	served := w.options.Namespaces
	if len(served) == 0 {
		served = everywhere
	}
	rules := needs.Upstream()
	if w.target == nil {
		rules.Global = append(rules.Global, rbacv1.PolicyRule{
			APIGroups: []string{api.Group}, Resources: []string{api.SyncTargets.Resource}, Verbs: []string{"create"},
		})
	}
	return w.upstream.tryGrants(ctx, needs.SyncTargetName, spread(rules, served, accountNamespace))
}

// renewedAccount returns the agent's ServiceAccount, if the agent renews its own token.
func (w *checkedWorkspace) renewedAccount() (namespace, name string) {
	account, isAccount := strings.CutPrefix(w.upstream.user, "system:serviceaccount:")
	if !isAccount || w.options.CredentialsDir == "" {
		return "", ""
	}
	namespace, name, _ = strings.Cut(account, ":")
	return namespace, name
}

// tryGrants fails with the rules that are missing, in a form that can be pasted into a role.
func (s *side) tryGrants(ctx context.Context, target string, g grants) (string, error) {
	var errs []error
	for _, namespace := range slices.Sorted(maps.Keys(g)) {
		missing, err := s.missing(ctx, namespace, g[namespace])
		if err != nil {
			return "", err
		}
		role := "a ClusterRole"
		if namespace != metav1.NamespaceAll {
			role = "a Role in " + namespace
		}
		if len(missing) > 0 {
			errs = append(errs, fmt.Errorf("add these rules to %s:\n%s", role, strings.Join(missing, "\n")))
		}
	}
	if errs != nil {
		return "", fmt.Errorf("the settings need rights that the agent lacks: run %s, or %w", api.UpgradeCommand(target), errors.Join(errs...))
	}
	return "all granted", nil
}

// missing returns the rules, cut down to the verbs that are denied, as the items of a YAML list.
func (s *side) missing(ctx context.Context, namespace string, rules []rbacv1.PolicyRule) ([]string, error) {
	var items []string
	for _, rule := range rules {
		var denied []string
		for _, request := range requests(namespace, rule) {
			if allowed, err := s.allows(ctx, request); err != nil {
				return nil, err
			} else if !allowed {
				denied = append(denied, request.Verb)
			}
		}
		rule.Verbs = slices.Compact(denied)
		data, err := json.Marshal(rule)
		if err != nil {
			return nil, err
		}
		if item := "- " + string(data); len(denied) > 0 && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items, nil
}

// requests returns each request that a rule allows, in the order of its verbs.
func requests(namespace string, rule rbacv1.PolicyRule) []authorizationv1.ResourceAttributes {
	names := rule.ResourceNames
	if len(names) == 0 {
		names = []string{""}
	}
	var all []authorizationv1.ResourceAttributes
	for _, verb := range rule.Verbs {
		for _, group := range rule.APIGroups {
			for _, resource := range rule.Resources {
				resource, subresource, _ := strings.Cut(resource, "/")
				for _, name := range names {
					all = append(all, authorizationv1.ResourceAttributes{
						Namespace: namespace, Verb: verb, Group: group, Resource: resource, Subresource: subresource, Name: name,
					})
				}
			}
		}
	}
	return all
}

func (s *side) allows(ctx context.Context, request authorizationv1.ResourceAttributes) (bool, error) {
	review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &request}}
	review, err := s.reviews.Create(ctx, review, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, s.Explain(err)
}
