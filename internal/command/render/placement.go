package render

import (
	"fmt"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// whyNot returns the reason for which an object would have no copy, or nothing if it would have one.
func (r *renderer) whyNot(o *Result) string {
	target, labelled := o.Original.GetLabels()[api.LabelTarget]
	switch needed := r.needed[o.key()]; {
	case o.resource.name == kinds.Namespaces:
		return unless(needed, "nothing in it syncs")
	case o.resource.clusterScoped:
		return "it is cluster-scoped"
	case o.resource.name == kinds.ServiceAccounts && !o.resource.listed:
		return "ServiceAccounts stay upstream, where Pods use them"
	case o.resource.Role == kinds.Dependency && labelled && target == "":
		return r.elsewhere(o)
	case o.resource.Role == kinds.Dependency:
		return unless(needed || r.placedDependency(o), "nothing that syncs names it, and it has no label "+api.LabelTarget+"="+r.Target)
	case !o.resource.listed:
		return o.resource.name + " is not in --resources"
	case o.resource.Role == kinds.Claim && !labelled && needed:
		return ""
	}
	return r.elsewhere(o)
}

func unless(syncs bool, reason string) string {
	if syncs {
		return ""
	}
	return reason
}

// elsewhere takes an object to be placed here unless a label says otherwise: manifests seldom have one.
func (r *renderer) elsewhere(o *Result) string {
	whose := "its"
	target, labelled := o.Original.GetLabels()[api.LabelTarget]
	if namespace := r.input[key{kinds.Namespaces, "", o.Original.GetNamespace()}]; !labelled && namespace != nil {
		whose = "its Namespace's"
		target, labelled = namespace.Original.GetLabels()[api.LabelTarget]
	}
	switch {
	case !labelled || target == r.Target:
		return ""
	case target == "":
		return fmt.Sprintf("%s empty label %s keeps it upstream", whose, api.LabelTarget)
	}
	return fmt.Sprintf("%s label %s places it on %s, and --sync-target-name is %s", whose, api.LabelTarget, target, r.Target)
}

// placedDependency reports whether a dependency syncs without being named.
func (r *renderer) placedDependency(o *Result) bool {
	if o.resource.listed && o.resource.name == kinds.ConfigMaps && o.Original.GetName() != "kube-root-ca.crt" {
		return r.elsewhere(o) == ""
	}
	return o.Original.GetLabels()[api.LabelTarget] == r.Target
}
