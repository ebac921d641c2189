package mutants

const (
	trialSource  = "placement/decision/trial.go"
	stagesSource = "placement/decision/stages/stages.go"
)

// These break the rules for overlap, for going back, and for stages.
var (
	OverlapEndsUnready = add("an overlap ends before the new copy is ready", trialSource, "p.Ready >= min(before, p.Wanted):", "true:")
	RecreateOverlaps   = add("Recreate overlaps", "rules/kinds/table.go", `.Text(deployment) != "Recreate"`, `.Text(deployment) != "other"`)
	NeverOverlaps      = add("Never overlaps", "placement/decision/policy.go", " && p.Overlap != api.OverlapNever", "")
	NothingGoesBack    = add("nothing goes back", trialSource, "(hopeless || overdue()) &&", "hopeless && overdue() &&")
	SharesShrinkAtOnce = add("shares shrink at once", "rules/placement/placed.go", "min(needed, spare)", "min(needed, spare, 0)")
	FailurePasses      = add("a stage that fails passes", "placement/rollout/controller.go", "Outcome: spec.Outcome,",
		"Outcome: map[bool]string{true: api.OutcomePassed, false: spec.Outcome}[spec.Outcome == api.OutcomeFailed],")
	SilencePasses = add("a stage that has not reported passes", stagesSource, "r.Outcome == api.OutcomePassed:", `r.Outcome != api.OutcomePending:`)
)
