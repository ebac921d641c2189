package mutants

// These break the promises, in their order, and then the rules for finalizers, mirrors and deleted dependencies.
var (
	AbsenceIsAnOrder              = add("absence is an order", "sync/plan/plan.go", "return do(Orphan)\n", "return deleteCopy(Unneeded)\n")
	MoveDeletesAClaim             = add("a move deletes a claim", "sync/plan/plan.go", "return do(Retain)\n", "return deleteCopy(Ordered)\n")
	ClusterDoesNotWaitForTheOther = add("a cluster does not wait for the other", "sync/plan/plan.go", "return do(WaitForHolder)\n", "return do(Sync)\n")
	WhatRanRunsAgain              = add("what ran runs again", "sync/plan/plan.go", "return f.spent()\n", "return do(Sync)\n")
	RestartMakesDeploymentsAnew   = add("a restart makes Deployments anew", "sync/workload/controller.go", "	case plan.Sync:\n", `case plan.Sync:
		if o.copy != nil && o.Resource == "deployments.apps" && o.Memo.repairs == (workspace.Repairs{}) {
			return c.removal.deleteCopy(ctx, o, "")
		}
	`)
	NamespacesLabelPlacesItsSecrets = add("a Namespace's label places its Secrets", "rules/placement/placement.go", "if o.Listed &&", "if o.Resource == kinds.Secrets ||")
	EachStartInjectsSomethingElse   = add("each start injects something else", "sync/workload/translation.go", "	source, kind := o.original.Content, o.resource.Kind\n", `source, kind := o.original.Content.DeepCopy(), o.resource.Kind
		if source.GetKind() == "Deployment" && t.accounts.Get(o.Namespace, "default") != nil {
			template := source.Object["spec"].(map[string]any)["template"].(map[string]any)
			template["metadata"].(map[string]any)["labels"].(map[string]any)["started"] = t.accounts.Get(o.Namespace, "default").Seen.Format("150405.000")
		}
	`)
	FinalizersHoldNothing        = add("finalizers hold nothing", "rules/kinds/kinds.go", "return !k.IsPod && slices", "return false && slices")
	MirrorsWordIsEnough          = add("a mirror's word is enough", "sync/mirror/observer.go", "true, maker.Object != nil ||", "true, p.mirror != nil ||")
	ChildGoesWithItsMirrorsOwner = add("a child goes with its mirror's owner", "sync/mirror/controller.go", "		return c.hide(ctx, p)\n",
		`if p.child != nil && p.parent.Object != nil && p.owner == nil {
			return p.resource.Cluster.Delete(ctx, p.child.Object, metav1.DeletePropagationBackground)
		}
		return c.hide(ctx, p)
		`)
	DeletionIsLeftToTheSweep = add("a deletion is left to the sweep", "sync/plan/plan.go", "&& f.Copy.OriginalDeleted:", "&& false:")
)
