package plan

// NamespaceFacts describe an upstream Namespace and the cluster's.
type NamespaceFacts struct {
	Paused, Unschedulable, Removing bool
	// Operators says that the cluster's operator makes and removes the namespaces.
	Operators bool

	// Exists, Placed and Deleting are upstream's state. Needed says that an object in it belongs here.
	Exists, Placed, Deleting, Needed bool
	// Made says that the cluster has a namespace which the agent made, and is not deleting it. Linked says that
	// it was made for this Namespace, and not for an earlier one of that name.
	Made, Linked, Retained bool
	// Due says that the sweep has found its time as an orphan to be over.
	Due bool

	// These two matter only if the namespace is Unwanted.
	// Finalizing says that another party's finalizer keeps an object in it in effect.
	Finalizing bool
	// Vacant says that it has no Pod, no copy but claims, and no original on its way out.
	Vacant bool
}

// The actions on namespaces, besides Rest, Sync and Orphan.
const (
	// DeleteNamespace deletes it with all that is in it, once a live read has shown that the workspace stays.
	DeleteNamespace Action = "DeleteNamespace"
	// Vacate deletes it if live reads show the same Namespace and no claim. With claims, it is marked as retained.
	Vacate Action = "Vacate"
)

// Wanted reports whether the cluster should have the namespace.
func (f NamespaceFacts) Wanted() bool {
	return f.Exists && !f.Deleting && !f.Removing && (f.Needed || f.Placed && (f.Made || !f.Unschedulable))
}

// Unwanted reports whether the cluster has one that may go.
func (f NamespaceFacts) Unwanted() bool { return f.Made && !f.Wanted() && !f.Paused && !f.Operators }

// DecideNamespace returns the next action.
func DecideNamespace(f NamespaceFacts) Action {
	switch {
	case f.Wanted() && !f.Paused:
		return Sync
	case !f.Unwanted() || f.Deleting && f.Finalizing && !f.Removing:
		return Rest
	case f.Deleting && f.Linked && !f.Finalizing:
		return DeleteNamespace
	case !f.Vacant || f.Retained:
		return Rest
	case !f.Exists && !f.Due:
		return Orphan
	}
	return Vacate
}
