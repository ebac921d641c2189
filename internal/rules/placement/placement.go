// Package placement says in which cluster an upstream object belongs. The agent and every command ask here.
package placement

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Label is the target label of an object or a Namespace. One that is set and empty keeps the object upstream.
type Label struct {
	Target string
	Set    bool
}

// LabelIn reads the label.
func LabelIn(labels map[string]string) Label {
	target, set := labels[api.LabelTarget]
	return Label{target, set}
}

// Inherited reports whether an object has its empty label only because it was made from a mirror's labels, as by
// kubectl expose. Its selector then has that label too, where it could match no Pod of a cluster.
func Inherited(kind kinds.Kind, obj map[string]any) bool {
	if kind.Selector == "" {
		return false
	}
	selector, _ := kind.Selector.Get(obj).(map[string]any)
	return selector[api.LabelTarget] == ""
}

// LabelOf returns the label of a whole object, unless that is Inherited.
func LabelOf(kind kinds.Kind, obj *unstructured.Unstructured) Label {
	if label := LabelIn(obj.GetLabels()); label.Target != "" || !Inherited(kind, obj.Object) {
		return label
	}
	return Label{}
}

// Or returns the label that counts for an object: its own, or else its Namespace's.
func (l Label) Or(namespace Label) Label {
	if l.Set {
		return l
	}
	return namespace
}

// Object is what placement depends on.
type Object struct {
	Resource, Name string
	Role           kinds.Role
	Governs        bool
	// Listed says that the agent's settings name the resource.
	Listed           bool
	Label, Namespace Label
	// Named says that a workload in this cluster names the object, and NamedElsewhere that one with another
	// target label does.
	Named, NamedElsewhere bool
}

// Verdict says whether an object belongs in a cluster, and why.
type Verdict string

// The verdicts.
const (
	// Placed objects belong in the cluster by a label.
	Placed Verdict = "Placed"
	// Follows says that the object belongs there for as long as a workload names it.
	Follows Verdict = "Follows"

	NotListed      Verdict = "NotListed"
	NotNamed       Verdict = "NotNamed"
	LabelledOther  Verdict = "LabelledOther" // by its own label or its Namespace's, or by neither
	NamedElsewhere Verdict = "NamedElsewhere"
)

// Wanted reports whether the cluster should have a copy.
func (v Verdict) Wanted() bool { return v == Placed || v == Follows }

// rootCA is in every namespace on both sides, and each side has its own.
const rootCA = "kube-root-ca.crt"

// Decide returns the verdict for one target.
func Decide(target string, o Object) Verdict {
	switch {
	case o.Role == kinds.Dependency && (o.Listed || kinds.AlwaysSynced(o.Resource)):
		return o.asDependency(target)
	case !o.Listed:
		return NotListed
	case o.Role == kinds.Claim && !o.Label.Set && o.Named:
		return Follows
	case o.Label.Or(o.Namespace).Target != target:
		return LabelledOther
	case o.Role == kinds.Claim && !o.Label.Set && o.NamedElsewhere:
		return NamedElsewhere
	}
	return Placed
}

// asDependency takes a Namespace's label for ConfigMaps where the operator lists them, and never for a Secret.
func (o Object) asDependency(target string) Verdict {
	label := o.Label
	if o.Listed && o.Resource == kinds.ConfigMaps && o.Name != rootCA {
		label = label.Or(o.Namespace)
	}
	switch {
	case label.Target == target:
		return Placed
	case o.Label == Label{Set: true}:
		return LabelledOther
	case o.Named, o.Governs && o.Namespace.Target == target:
		return Follows
	}
	return NotNamed
}
