package plan

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// DeletionFacts are what is known of the propagation policy with which a user has deleted an upstream object.
//
// kcp stores that policy only as a finalizer, which its garbage collector takes off once no object names the deleted one as its
// owner. An agent that was away then goes by the mirrors of the object's children.
type DeletionFacts struct {
	// Asked is the policy, if the finalizer is still there or a watch has shown the deletion itself.
	Asked metav1.DeletionPropagation
	// Owned says that a mirror still names the object as its owner, and Disowned that a child's mirror has no owner left.
	Owned, Disowned bool
	// Unshown says that the object has reported Pods, and that it has a child without a mirror.
	Unshown bool
}

// Deletion is how to carry a user's deletion out in the cluster.
type Deletion struct {
	Propagation metav1.DeletionPropagation
	// Certain says that it is what the user has asked for. Nothing less may cost data.
	Certain bool
}

// DecideDeletion leaves the children running if the user may have asked for that.
func DecideDeletion(f DeletionFacts) Deletion {
	switch {
	case f.Asked != "":
		return Deletion{f.Asked, true}
	case f.Owned:
		return Deletion{metav1.DeletePropagationBackground, !f.Disowned}
	case f.Disowned:
		return Deletion{metav1.DeletePropagationOrphan, true}
	case f.Unshown:
		return Deletion{metav1.DeletePropagationOrphan, false}
	}
	return Deletion{metav1.DeletePropagationBackground, false}
}

// Orphans reports whether the children stay.
func (d Deletion) Orphans() bool { return d.Propagation == metav1.DeletePropagationOrphan }

// TakesClaims reports whether the claims go too, where the object's retention policy asks for that.
func (d Deletion) TakesClaims() bool { return d.Certain && !d.Orphans() }
