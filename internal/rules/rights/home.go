package rights

import (
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

// Home returns the agent's rights in its home. It can write only its own reports there, and so cannot change its rights.
func (n Needs) Home() Rules {
	return Rules{
		Global: []rbacv1.PolicyRule{rule(api.SyncTargets.GroupResource().String(), read, n.SyncTargetName)},
		Own: []rbacv1.PolicyRule{
			rule(kinds.Secrets, read), rule(kinds.ConfigMaps, read+" create patch"), rule(kinds.ServiceAccounts+"/token", "create", n.Account),
		},
	}
}

// Declare returns what a home must know of the settings. It leaves out the lists that nobody chose, so that a later onboard
// grants what a later agent needs.
func (n Needs) Declare(lookup resources.Lookup) api.Rights {
	fullNames := func(names, defaults []string) []string {
		if defaults != nil && slices.Equal(names, defaults) {
			return nil
		}
		full := []string{}
		for _, name := range names {
			if found, err := lookup(name); err == nil {
				full = append(full, found.GroupResource().String())
			}
		}
		return full
	}
	var described []string
	for _, kind := range n.Kinds {
		described = append(described, kind.Resource)
	}
	defaults := config.Default()
	return api.Rights{
		Resources: fullNames(n.Resources, defaults.Resources), Kinds: fullNames(described, nil), Mirror: fullNames(n.Mirror, defaults.Mirror),
		ServeOnly: fullNames(n.ServeOnly, defaults.ServeOnly), Show: fullNames(n.Show, defaults.Show),
	}
}

// Declared is the way back from Declare. The result is good for Upstream, once it has an Account.
func Declared(target string, w api.Workspaces) Needs {
	orDefault := func(names, defaults []string) []string {
		if names == nil {
			return defaults
		}
		return names
	}
	o := config.Default()
	o.SyncTargetName = target
	o.Resources, o.Mirror = slices.Concat(orDefault(w.Rights.Resources, o.Resources), w.Rights.Kinds), orDefault(w.Rights.Mirror, o.Mirror)
	o.ServeOnly, o.Show = orDefault(w.Rights.ServeOnly, o.ServeOnly), orDefault(w.Rights.Show, o.Show)
	if w.Gateway != nil {
		o.Gateway = w.Gateway.URL
	}
	return Needs{Options: o, Set: resources.Resolve(resources.Lookup(resources.Offline().Resolve).OrFullName(o), o)}
}
