package rights

import (
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/deploy/chart"
	"github.com/kcp-syncer/syncer/internal/api"
)

// row is one of the chart's rights.yaml, which says what the fields mean.
type row struct {
	Resources, Verbs []string
	// Names and When are nil in a row that lacks them.
	Names  []string
	When   *bool
	Unless bool
}

// Cluster returns the rights in the cluster. They are narrowed by Options.ExistingNamespaces.
func (n Needs) Cluster() (Rules, error) {
	text, err := chart.Read("rights.yaml", chart.Variables{
		"name":               api.InstallName(n.SyncTargetName),
		"synced":             namesOf(n.Synced),
		"mirrored":           namesOf(n.mirroredObjects()),
		"relaysEvents":       n.RelaysEvents(),
		"shown":              namesOf(n.Shown),
		"kept":               namesOf(n.Kept),
		"definitions":        append([]string{}, n.definitions()...), // An empty list must not be written as null.
		"mappedNamespaces":   append([]string{}, n.Mapped...),
		"quota":              n.budgeted,
		"gateway":            n.Gateway != "",
		"existingNamespaces": n.ExistingNamespaces,
		"leaderElect":        n.LeaderElect,
		"credentialsDir":     n.CredentialsDir != "",
	})
	if err != nil {
		return Rules{}, err
	}
	var table struct{ Global, Workspace, Namespaced, Own []row }
	err = yaml.UnmarshalStrict(text, &table)
	return Rules{Global: rulesOf(table.Global), Workspace: rulesOf(table.Workspace), Namespaced: rulesOf(table.Namespaced), Own: rulesOf(table.Own)}, err
}

func rulesOf(rows []row) (rules []rbacv1.PolicyRule) {
	for _, r := range rows {
		// RBAC would take an empty list of names to mean every name.
		noNames := r.Names != nil && len(r.Names) == 0
		if noNames || r.Unless || r.When != nil && !*r.When {
			continue
		}
		for _, resource := range r.Resources {
			rules = append(rules, rule(resource, strings.Join(r.Verbs, " "), r.Names...))
		}
	}
	return rules
}

func namesOf(resources []schema.GroupResource) (names []string) {
	for _, resource := range resources {
		names = append(names, resource.String())
	}
	return names
}
