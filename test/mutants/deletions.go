package mutants

const deletionSource = "sync/plan/deletion.go"

// These break the rules for what becomes of a workload's Pods.
var (
	OrphansAreDeleted  = add("orphans are deleted", deletionSource, "return Deletion{f.Asked, true}", "return Deletion{metav1.DeletePropagationForeground, true}")
	OrphansAreNotShown = add("orphans are not shown", "sync/plan/mirror.go", "	child, mirror := f.Child, f.Mirror\n", `child, mirror := f.Child, f.Mirror
		if child != nil && child.Released {
			child = nil
		}
	`)
	EveryDeletionOrphans  = add("every deletion orphans", deletionSource, "return Deletion{f.Asked, true}", "return Deletion{metav1.DeletePropagationOrphan, true}")
	ForegroundDoesNotWait = add("the foreground does not wait", "sync/workload/removal.go", "return deletion.Send(ctx)",
		`remaining := workspace.FinalizersWithout(o.original.Object, o.facts.Target, metav1.FinalizerDeleteDependents)
		return errors.Join(deletion.Send(ctx), o.setOriginal(o.resource.Upstream.SetMetadata(ctx, o.original.Object, "finalizers", remaining)))`)
	NothingIsAdopted  = add("nothing is adopted", "sync/plan/plan.go", "return do(Adopt)\n", "return do(Replace)\n")
	RemovedLabelStops = add("a removed label stops a workload", "placement/namespaces.go", "return p.markStay(ctx, namespace, stay.String())",
		`_, err := p.views.Upstream.Namespaces.Label(ctx, namespace, api.LabelTarget, "")
		return err`)
)
