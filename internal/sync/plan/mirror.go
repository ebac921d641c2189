package plan

// MirrorFacts describe a child, which is an object in the cluster that the agent did not apply, and the upstream
// mirror of that name.
type MirrorFacts struct {
	Paused, Removing bool
	// Ending says that the Namespace or the child's parent is being deleted upstream.
	Ending bool

	// Awaited says that the mirror's owner has been deleted, and that the agent has yet to carry that out. The mirror shows how the
	// deletion was meant, and whether the child goes is for that deletion to say.
	Awaited bool

	Child  *Child  // nil if there is none
	Mirror *Mirror // nil if there is none
}

// Child is the object in the cluster.
type Child struct {
	// Descends says that the cluster itself shows it to come from one of the workspace's copies. What a mirror
	// says is no proof, since a workspace can write one.
	Descends bool
	// Shown says that upstream has a place for it: its parent is there, or it is a claim that belongs here.
	Shown bool
	// Ownerless says that it is a claim, whose StatefulSet may be long gone.
	Ownerless bool
	// Released says that its controller has let go of it after an edit of its mirror, or was deleted without it. No copy takes it along.
	Released bool
	// Collected says that its parent has gone from the cluster, whose garbage collector is deleting it.
	Collected bool
	// Frozen says that it has the addresses of Pods that its Service no longer selects, and that will pass to strangers' Pods.
	Frozen   bool
	Deleting bool
}

// Mirror is the upstream object.
type Mirror struct {
	// Current says that it shows this child, and that its API stays.
	Current bool
	// Held says that it has the agent's finalizer, and Finalizing that another party's keeps it in effect.
	Held, Deleting, Finalizing bool
}

// The actions on mirrors, besides Rest.
const (
	Show Action = "Show" // apply the mirror, and its status
	Hide Action = "Hide" // remove the mirror, and leave the child
	// Terminate deletes the mirror and keeps it, so that it shows as Terminating for as long as the child does.
	Terminate Action = "Terminate"
	// DeleteChild is carried out only after live reads have confirmed that a user deleted the mirror, or that the workspace stays.
	DeleteChild Action = "DeleteChild"
	// Expire deletes a Frozen child.
	Expire Action = "Expire"
	// Disown leaves a mirror as it is, and says that it has no hold on its claim.
	Disown Action = "Disown"
)

// DecideMirror returns the next action.
func DecideMirror(f MirrorFacts) Action {
	child, mirror := f.Child, f.Mirror
	switch {
	case child != nil && child.Descends && child.Frozen && !child.Deleting && !f.Paused:
		return Expire
	case mirror == nil && child != nil && child.Descends && child.Shown && !child.Deleting && !f.Ending:
		return Show
	case mirror == nil || child == nil && f.Awaited:
		return Rest
	case child == nil || !child.Shown || !mirror.Current:
		return Hide
	case !child.Descends && child.Ownerless && !mirror.Deleting:
		return Disown
	case !child.Descends:
		return Hide
	case child.Deleting && !mirror.Deleting:
		return Terminate
	case child.Released && f.Removing && !f.Paused && !child.Deleting:
		return DeleteChild
	case child.Deleting || !mirror.Deleting:
		return Show
	case f.Paused:
		return Rest
	case !mirror.Held:
		return Hide
	case mirror.Finalizing || f.Awaited || child.Collected:
		return Show
	}
	return DeleteChild
}
