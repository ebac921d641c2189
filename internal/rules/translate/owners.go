package translate

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// A mirror's parent is the owner that the agent has given it. The parent is the mirror's controller, with one exception.
//
// Each cluster numbers a workload's revisions by itself, and kubectl takes all revisions that the workload controls for one
// history. With those of two clusters in it, the revision before the last is the last once more, and "rollout undo" does
// nothing. So a workload controls the revisions of only one cluster, and merely owns those of the others.

// keepsRevisions reports whether an owner is of a kind whose history kubectl reads.
func keepsRevisions(ref metav1.OwnerReference) bool {
	return ref.APIVersion == appsv1.SchemeGroupVersion.String() && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, ref.Kind)
}

func isParent(ref metav1.OwnerReference) bool {
	return ref.Controller != nil && (*ref.Controller || keepsRevisions(ref) && ptr.Deref(ref.BlockOwnerDeletion, false))
}

// OutOfHistory returns the owners of a revision's mirror, changed so that its parent does not count it in its history.
func OutOfHistory(owners []metav1.OwnerReference) []metav1.OwnerReference {
	owners = slices.Clone(owners)
	for i, ref := range owners {
		if isParent(ref) && keepsRevisions(ref) {
			owners[i].Controller = new(false)
		}
	}
	return owners
}

// ParentAmong returns the parent among a mirror's owners, or nil.
func ParentAmong(owners []metav1.OwnerReference) *metav1.OwnerReference {
	if i := slices.IndexFunc(owners, isParent); i >= 0 {
		return &owners[i]
	}
	return nil
}

// UsersOwners returns those of a mirror's owners that the agent has not given it.
func UsersOwners(owners []metav1.OwnerReference) []metav1.OwnerReference {
	return slices.DeleteFunc(slices.Clone(owners), isParent)
}
