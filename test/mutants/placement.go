package mutants

const (
	choiceSource = "rules/placement/choice.go"
	moveSource   = "rules/placement/move.go"
	siteSource   = "sync/workload/site.go"
)

// These break the rules for moves and Placements.
var (
	OnlyDataHoldsAMoveBack = add("only data holds a move back", moveSource, "	pin := Pin{PinnedNowhere,", "	return Pin{}\n	pin := Pin{PinnedNowhere,")
	DrainEmptiesTheCluster = add("a drain empties the cluster", "api/synctarget.go", "return s.Draining && !s.Removing", "return false")
	DrainEndsEveryChoice   = add("a drain ends every choice", choiceSource, "own.Draining && own.Removing", "own.Draining")
	CordonEndsAChoice      = add("a cordon ends a choice", choiceSource, "if !own.Draining &&", "if !own.Draining && !own.Unschedulable &&")
	OneTakesEveryCluster   = add("One takes every cluster", choiceSource, "!c.single() || len(c.Placed.Members) == 0", "true")
	DataHoldsNoMoveBack    = add("data holds no move back", moveSource, `data != "" {`, `false {`)
	DataKeepsOnlyTheClaims = add("data keeps only the claims", siteSource, "return move.Pin != placement.Pin{}, err",
		"return move.Pin != placement.Pin{} && (move.Pin.Reason != placement.PinnedByData || o.resource.Role == kinds.Claim), err")
	EachTakesOneCluster          = add("Each takes one cluster", choiceSource, "!c.single() || len(c.Placed.Members) == 0", "len(c.Placed.Members) == 0")
	SharesAreRoundedDown         = add("shares are rounded down", "rules/placement/placed.go", "given < replicas;", "false;")
	NothingFailsOver             = add("nothing fails over", choiceSource, "if after == 0 ||", "if true ||")
	FailoverDoesNotWait          = add("a failover does not wait", "placement/placer/fleet.go", "c.Silent = min(", "c.Silent = 2 * min(")
	DataFailsOver                = add("data fails over", choiceSource, `|| c.unit.Data[name] != "" ||`, "||")
	StartedJobFailsOver          = add("a started Job fails over", choiceSource, "c.unit.RunOnce && held ||", "")
	FenceStopsNothing            = add("a fence stops nothing", "placement/fence/fence.go", "case time.Now().After(deadline):", "case false:")
	ClusterThatComesBackKeepsAll = add("a cluster that comes back keeps all", siteSource, "	case !label.Somewhere() ||",
		"	case slices.Contains(label.Placed().Lost, s.target):\n return true, nil\n	case !label.Somewhere() ||")
)
