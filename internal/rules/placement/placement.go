// Package placement reads the labels and annotations that say in which clusters an upstream object belongs. Translation and the
// commands need no more than this. The feature that chooses clusters and moves workloads is internal/placement.
package placement

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// Label is what the labels and annotations of an object or a Namespace say about where it runs. A Label that is Set and otherwise
// empty keeps the object upstream.
type Label struct {
	Target string
	Set    bool
	// Placement counts only without a target label. Choice is then the text of a Placed.
	// A Namespace that has lost its label has only a Choice.
	Placement, Choice string
	// Instead is the cluster that the target label names, if the move there has failed. Target is then the cluster that had the unit before.
	Instead string
}

// On returns the label that names one cluster.
func On(target string) Label { return Label{Target: target, Set: true} }

// LabelFrom reads a Label through a function that looks up labels and annotations.
func LabelFrom(mark func(key string) (value string, set bool)) Label {
	if _, shown := mark(api.AnnotationClusters); shown {
		return On("") // The agents keep it in the workspace, and will take a user's label off again.
	}
	if target, set := mark(api.LabelTarget); set {
		returned, _ := mark(api.AnnotationReturned)
		return ParseReturns(returned).redirect(target)
	}
	if name, _ := mark(api.LabelPlacement); name != "" {
		choice, _ := mark(api.AnnotationPlaced)
		return Label{Set: true, Placement: name, Choice: choice}
	}
	if choice, _ := mark(api.AnnotationStays); choice != "" {
		return Label{Set: true, Choice: choice}
	}
	return Label{}
}

// LabelIn reads a Label from an object's metadata.
func LabelIn(o metav1.Object) Label {
	labels, annotations := o.GetLabels(), o.GetAnnotations()
	return LabelFrom(func(key string) (value string, set bool) {
		if key == api.LabelTarget || key == api.LabelPlacement {
			value, set = labels[key]
		} else {
			value, set = annotations[key]
		}
		return value, set
	})
}

// Somewhere reports whether the label asks for any cluster.
func (l Label) Somewhere() bool { return l.Target != "" || l.Placement != "" || l.Removed() }

// Removed reports whether a Namespace's label was taken off, so that only its annotation says where it stays.
func (l Label) Removed() bool { return l.Placement == "" && l.Choice != "" }

// Unchosen reports whether the label names a Placement that has yet to choose.
func (l Label) Unchosen() bool { return l.Placement != "" && l.Choice == "" }

// Placed returns the clusters that the label stands for now.
func (l Label) Placed() Placed {
	if l.Target != "" {
		return Placed{Members: []Member{{Name: l.Target}}}
	}
	return ParsePlaced(l.Choice)
}

// Includes reports whether a target is one of the clusters that the label stands for.
func (l Label) Includes(target string) bool {
	if l.Choice == "" {
		return l.Target == target && target != ""
	}
	return l.Placed().Has(target)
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
	if label := LabelIn(obj); label.Somewhere() || !Inherited(kind, obj.Object) {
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
	// Named says that a workload in this cluster names the object, and NamedElsewhere that one which belongs in
	// another does.
	Named, NamedElsewhere bool
}

// Verdict says whether an object belongs in a cluster, and why.
type Verdict string

// The verdicts.
const (
	// Labelled objects belong in the cluster by a label.
	Labelled Verdict = "Labelled"
	// Follows says that the object belongs there for as long as a workload names it.
	Follows Verdict = "Follows"

	NotListed      Verdict = "NotListed"
	NotNamed       Verdict = "NotNamed"
	LabelledOther  Verdict = "LabelledOther" // by its own label or its Namespace's, or by neither
	NamedElsewhere Verdict = "NamedElsewhere"
)

// Wanted reports whether the cluster should have a copy.
func (v Verdict) Wanted() bool { return v == Labelled || v == Follows }

// RootCA is in every namespace on both sides, and each side has its own.
const RootCA = "kube-root-ca.crt"

// Decide returns the verdict for one target.
func Decide(target string, o Object) Verdict {
	switch {
	case o.Role == kinds.Dependency && (o.Listed || kinds.AlwaysSynced(o.Resource)):
		return o.asDependency(target)
	case !o.Listed:
		return NotListed
	case o.Role == kinds.Claim && !o.Label.Set && o.Named:
		return Follows
	case !o.Label.Or(o.Namespace).Includes(target):
		return LabelledOther
	case o.Role == kinds.Claim && !o.Label.Set && o.NamedElsewhere:
		return NamedElsewhere
	}
	return Labelled
}

// GoesByLabel reports whether a label, its own or its Namespace's, decides where the object belongs.
func (o Object) GoesByLabel() bool {
	switch o.Role {
	case kinds.Dependency:
		return o.Label.Set || o.Listed && o.Resource == kinds.ConfigMaps && o.Name != RootCA
	case kinds.Claim:
		return o.Listed && (o.Label.Set || !o.Named)
	}
	return o.Listed
}

// asDependency takes a Namespace's label for ConfigMaps where the operator lists them, and never for a Secret.
func (o Object) asDependency(target string) Verdict {
	label := o.Label
	if o.Listed && o.Resource == kinds.ConfigMaps && o.Name != RootCA {
		label = label.Or(o.Namespace)
	}
	switch {
	case label.Includes(target):
		return Labelled
	case o.Label == Label{Set: true}:
		return LabelledOther
	case o.Named, o.Governs && o.Namespace.Includes(target):
		return Follows
	}
	return NotNamed
}
