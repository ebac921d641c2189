package mutants

const restoreSource = "restore/decide.go"

// These break the rules for a kcp that is restored from a backup, and for a server that restarts.
var (
	RestoreIsOverlooked          = add("a restore is overlooked", restoreSource, "return shown.Number < recorded.Number", "return false")
	PauseHoldsNothingBack        = add("a pause holds nothing back", "workspace/target.go", "	if id := target.Status.ClusterID;", "	target.Spec.Paused = false\n	if id := target.Status.ClusterID;")
	StartsBesideARestoredCluster = add("an agent starts beside a restored cluster", restoreSource, "case c.RestorePending:", "case false:")
	StartsBeforeAPeerHasLooked   = add("an agent starts before a peer has looked", restoreSource, "case !c.Heartbeat.After(found):", "case false:")
	StaleCopiesOutlastThePause   = add("stale copies outlast the pause", restoreSource, "return !c.Held && c.Label.Somewhere() &&", "return false &&")
	CachesGiveUp                 = add("caches give up on a server that is away", "kube/watch/source.go", "cut = recovery.note()", "leave()\n return")
)
