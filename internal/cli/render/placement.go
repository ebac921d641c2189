package render

import (
	"fmt"
	"slices"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

// facts takes an object with no label at all to be placed here: manifests seldom have one.
func (r *renderer) facts(o *Result) placement.Object {
	facts := placement.Object{
		Resource: o.resource.name, Name: o.Original.GetName(), Role: o.resource.Role, Governs: o.resource.Governs, Listed: o.resource.listed,
		Label: r.here(o.targetLabel()), Namespace: placement.Label{Target: r.Target, Set: true},
		Named: r.named[o.key()], NamedElsewhere: r.namedElsewhere[o.key()],
	}
	facts.Named = facts.Named || facts.Governs && r.named[key{kinds.Namespaces, "", o.Original.GetNamespace()}]
	if namespace := r.input[key{kinds.Namespaces, "", o.Original.GetNamespace()}]; namespace != nil {
		facts.Namespace = r.here(namespace.targetLabel()).Or(facts.Namespace)
	}
	return facts
}

// here takes a Placement to have chosen this cluster.
func (r *renderer) here(label placement.Label) placement.Label {
	if label.Placement != "" {
		label.Choice = r.Target
	}
	return label
}

func (r *renderer) verdict(o *Result) placement.Verdict {
	return placement.Decide(r.Target, r.facts(o))
}

func (r *Result) targetLabel() placement.Label { return placement.LabelOf(r.resource.Kind, r.Original) }

// whyNot returns the reason for which an object would have no copy, or nothing if it would have one.
func (r *renderer) whyNot(o *Result) string {
	namespace := o.Original.GetNamespace()
	if o.resource.name == kinds.Namespaces {
		namespace = o.Original.GetName()
	} else if o.resource.clusterScoped {
		return "it is cluster-scoped"
	}
	switch {
	case len(r.settings.Namespaces) > 0 && !slices.Contains(r.settings.Namespaces, namespace):
		return "the namespace " + namespace + " is not in --namespaces"
	case o.resource.name != kinds.Namespaces:
		return r.word(r.facts(o))
	case r.settings.ExistingNamespaces:
		return "with --existing-namespaces, the cluster's operator makes it"
	case !r.named[o.key()] && o.targetLabel().Target != r.Target:
		return "nothing in it syncs"
	}
	return ""
}

// word says what a verdict against an object means.
func (r *renderer) word(o placement.Object) string {
	switch verdict := placement.Decide(r.Target, o); {
	case verdict.Wanted():
		return ""
	case verdict == placement.NotListed && o.Resource == kinds.ServiceAccounts:
		return "ServiceAccounts stay upstream, where Pods use them"
	case verdict == placement.NotListed:
		return o.Resource + " is not in --resources"
	case verdict == placement.NotNamed:
		return "nothing that syncs names it, and it has no label " + api.LabelTarget + "=" + r.Target
	case verdict == placement.NamedElsewhere:
		return "a workload that is placed elsewhere names it"
	}
	whose, target := "its", o.Label.Or(o.Namespace).Target
	if !o.Label.Set {
		whose = "its Namespace's"
	}
	if target == "" {
		return fmt.Sprintf("%s empty label %s keeps it upstream", whose, api.LabelTarget)
	}
	return fmt.Sprintf("%s label %s places it on %s, and --sync-target-name is %s", whose, api.LabelTarget, target, r.Target)
}
