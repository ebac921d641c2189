package placement

import (
	"testing"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

func TestDecide(t *testing.T) {
	east, west, upstream := On("east"), On("west"), On("")
	const claim, dependency = kinds.Claim, kinds.Dependency
	for name, c := range map[string]struct {
		object Object
		want   Verdict
	}{
		"by its Namespace":       {Object{Listed: true, Namespace: east}, Labelled},
		"by its own label":       {Object{Listed: true, Label: east, Namespace: west}, Labelled},
		"its own label wins":     {Object{Listed: true, Label: west, Namespace: east}, LabelledOther},
		"an empty label":         {Object{Listed: true, Label: upstream, Namespace: east}, LabelledOther},
		"no label":               {Object{Listed: true}, LabelledOther},
		"an unlisted resource":   {Object{Label: east}, NotListed},
		"a workload never moves": {Object{Listed: true, Named: true, Namespace: west}, LabelledOther},

		"a claim follows":                 {Object{Role: claim, Listed: true, Named: true, Namespace: west}, Follows},
		"a claim follows away":            {Object{Role: claim, Listed: true, NamedElsewhere: true, Namespace: east}, NamedElsewhere},
		"a labelled claim does not":       {Object{Role: claim, Listed: true, Named: true, Label: west}, LabelledOther},
		"a labelled claim stays":          {Object{Role: claim, Listed: true, NamedElsewhere: true, Label: east}, Labelled},
		"a claim that nothing names":      {Object{Role: claim, Listed: true, Namespace: east}, Labelled},
		"claims are not listed":           {Object{Role: claim, Named: true}, NotListed},
		"a named Secret":                  {Object{Role: dependency, Resource: kinds.Secrets, Named: true}, Follows},
		"a Secret for two clusters":       {Object{Role: dependency, Resource: kinds.Secrets, Named: true, Label: west}, Follows},
		"a Secret that is kept upstream":  {Object{Role: dependency, Resource: kinds.Secrets, Named: true, Label: upstream}, LabelledOther},
		"a labelled Secret":               {Object{Role: dependency, Resource: kinds.Secrets, Label: east}, Labelled},
		"a Secret in a placed Namespace":  {Object{Role: dependency, Resource: kinds.Secrets, Listed: true, Namespace: east}, NotNamed},
		"a ConfigMap there":               {Object{Role: dependency, Resource: kinds.ConfigMaps, Namespace: east}, NotNamed},
		"one where ConfigMaps are listed": {Object{Role: dependency, Resource: kinds.ConfigMaps, Listed: true, Namespace: east}, Labelled},
		"a named template of devices":     {Object{Role: dependency, Resource: kinds.ResourceClaimTemplates, Listed: true, Named: true}, Follows},
		"one that nothing names":          {Object{Role: dependency, Resource: kinds.ResourceClaimTemplates, Listed: true, Namespace: east}, NotNamed},
		"such templates are not listed":   {Object{Role: dependency, Resource: kinds.ResourceClaimTemplates, Named: true}, NotListed},
		"upstream's CA":                   {Object{Role: dependency, Resource: kinds.ConfigMaps, Name: RootCA, Listed: true, Namespace: east}, NotNamed},
	} {
		if got := Decide("east", c.object); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
