package mutants

const (
	chooseSource   = "placement/decision/choose.go"
	failoverSource = "placement/decision/failover.go"
	moveSource     = "placement/decision/move.go"
	locateSource   = "placement/decision/locate.go"
)

// These break the rules for moves and Placements.
var (
	OnlyDataHoldsAMoveBack = add("only data holds a move back", moveSource, "	case d.goesOn(d.moves.From(d.me)):", `	case u.Data[d.me] == "":`)
	DrainEmptiesTheCluster = add("a drain empties the cluster", "sync/workload/observer.go", "Removing: spec.Removing", "Removing: spec.Removing || spec.Draining")
	DrainEndsEveryChoice   = add("a drain ends every choice", chooseSource, "case c.Self.Removing:", "case c.Self.Removing || c.Self.Draining:")
	CordonEndsAChoice      = add("a cordon ends a choice", chooseSource, "!c.Self.Draining &&", "!c.Self.Draining && !c.Self.Unschedulable &&")
	OneTakesEveryCluster   = add("One takes every cluster", chooseSource, "!c.single() || len(c.choice.Members) == 0", "true")
	DataHoldsNoMoveBack    = add("data holds no move back", "placement/data.go", `return "the claim " + claim.Name, nil`, `return "", nil`)
	DataKeepsOnlyTheClaims = add("data keeps only the claims", locateSource, "return !o.Verdict.Release, true",
		"return !o.Verdict.Release && (o.Verdict.Pin.Reason != PinnedByData || o.Kind.Role == kinds.Claim), true")
	EachTakesOneCluster          = add("Each takes one cluster", chooseSource, "!c.single() || len(c.choice.Members) == 0", "len(c.choice.Members) == 0")
	SharesAreRoundedDown         = add("shares are rounded down", "rules/placement/placed.go", "given < replicas;", "false;")
	NothingFailsOver             = add("nothing fails over", failoverSource, "if after == 0 {", "if true {")
	FailoverDoesNotWait          = add("a failover does not wait", failoverSource, "c.elapsed(lost.SilentSince, after)", "c.elapsed(lost.SilentSince, after/2)")
	DataFailsOver                = add("data fails over", failoverSource, `case u.Data[lost.Name] != "":`, "case false:")
	StartedJobFailsOver          = add("a started Job fails over", failoverSource, "case u.RunOnce && u.HeldBy(lost.Name):", "case false:")
	FenceStopsNothing            = add("a fence stops nothing", "placement/fence/fence.go", "case time.Now().After(deadline):", "case false:")
	ClusterThatComesBackKeepsAll = add("a cluster that comes back keeps all", locateSource, "	case !o.Label.Somewhere() ||",
		"	case slices.Contains(o.Label.Placed().Lost, o.Self):\n return true, true\n	case !o.Label.Somewhere() ||")
)
