package mutants

const dataSource = "placement/data.go"

// These break the rules for the steps of a move, and for what a running Job pins.
var (
	MoveNeedsNoAcceptance = add("a move needs no acceptance", moveSource, "case accepted || cannotAnswer:", "case accepted || cannotAnswer || true:")
	RestartForgetsAMove   = add("the old cluster forgets a move at a restart", "placement/facts.go", "	u.facts = f\n", `
		if move := f.Unit.Moves.From(f.Self.Name); move.Phase == marks.Started && move.Since.Before(c.fleet.census.InTouchSince()) {
			f.Unit.Moves = f.Unit.Moves.Without(f.Self.Name)
		}
		u.facts = f
	`)
	AcceptanceBindsNobody = add("the new cluster forgets that it has accepted", locateSource, "location.Accepted = slices", "location.Accepted = false && slices")

	RunningJobPinsOnlyItself = add("a running Job pins only itself", moveSource, `case u.Running != "":`, "case false:")
	RunningJobPinsNothing    = add("a running Job pins nothing", dataSource, "return (runningCopy != nil ||", "return false && (runningCopy != nil ||")
	ScheduledJobPinsNothing  = add("a CronJob's Job pins nothing", dataSource, "if copied == nil || m.resource.RunOnce ||", "if true ||")
)

// These break the rules for clusters that sync different kinds, and for Placements that change.
var (
	SharesIgnoreKinds          = add("shares ignore what a cluster syncs", locateSource, "return m.Name != o.Self &&", "return false &&")
	ChoiceIgnoresANewSelector  = add("a choice ignores a new selector", chooseSource, "c.Policy.Selects(c.Self) && ", "")
	ChoiceKeepsItsFirstWeights = add("a choice keeps its first weights", chooseSource, "		case c.single():\n", "		case c.single() || m.Weight > 0:\n")
	ChoiceGoesWithItsPlacement = add("a choice goes with its Placement", chooseSource, "	c := &chooser{decider: d}\n", `
		if d.Policy == nil {
			d.placed = ""
			return
		}
		c := &chooser{decider: d}
	`)
)
