// Package deletion carries a user's deletion of an original or a mirror out in the cluster. Confirm makes sure that a user has
// ordered it, Options knows how it was meant, and the Deleter sends it, and protects the children that are to outlast it.
package deletion

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/plan"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Deleter carries a user's deletion of an original or a mirror out in the cluster, with the options that the user gave.
type Deleter struct {
	Options *Options

	resources  *workspace.Resources
	namespaces workspace.View
	remarks    *report.Remarks
	origin     string
}

// NewDeleter returns the Deleter of a workspace, which follows upstream's deletions until the context ends.
func NewDeleter(ctx context.Context, views *workspace.Views, remarks *report.Remarks) *Deleter {
	d := &Deleter{
		Options: newOptions(views.Target.Name), resources: views.Resources, namespaces: views.Cluster.Namespaces, remarks: remarks, origin: views.Translator.Origin,
	}
	views.Resources.Upstream.Add(ctx, d.Options.changed)
	return d
}

// Deletion is a deletion that has been prepared, and can be sent.
type Deletion struct {
	plan.Deletion
	doomed workspace.Relative
	grace  *int64
}

// Send deletes the object in the cluster.
func (d Deletion) Send(ctx context.Context) error {
	return d.doomed.Resource.Cluster.DeleteWith(ctx, d.doomed.Object, metav1.DeleteOptions{PropagationPolicy: &d.Propagation, GracePeriodSeconds: d.grace})
}

// Prepare finds out how a confirmed deletion of an upstream object was meant, and protects the descendants of its counterpart
// in the cluster that are to outlast it. It can be repeated.
func (d *Deleter) Prepare(ctx context.Context, deleted *apply.Object, doomed workspace.Relative) (Deletion, error) {
	r, ref := doomed.Resource, workspace.Ref{Resource: doomed.Resource.Name, Namespace: deleted.Namespace, Name: deleted.Name}
	deletion := Deletion{Deletion: plan.Deletion{Propagation: metav1.DeletePropagationBackground}, doomed: doomed, grace: d.Options.Grace(deleted.Object)}
	// A Service's endpoints always go with it, since their addresses would pass to strangers' Pods.
	if r.Role != kinds.Workload || r.IsPod || r.Selector != "" {
		return deletion, nil
	}
	family, err := d.descendants(ctx, ref.Namespace, doomed.UID, 0)
	if err != nil {
		return deletion, err
	}
	facts := plan.DeletionFacts{Asked: d.Options.Propagation(deleted.Object)}
	if facts.Asked == "" {
		if facts.Owned, err = d.ownsMirror(ctx, deleted.Object); err != nil {
			return deletion, err
		}
		facts.Disowned = slices.ContainsFunc(family, descendant.disowned)
		facts.Unshown = translate.ShowsPods(deleted.Content) && slices.ContainsFunc(family, func(c descendant) bool { return c.direct && !c.shown })
	}
	deletion.Deletion = plan.DecideDeletion(facts)
	if deletion.Orphans() && !deletion.Certain {
		const why = "the agent was away when it was deleted, and cannot tell whether its Pods were to stay, so they do: delete them if they were not"
		klog.FromContext(ctx).Info("Orphaning the children of a copy", "resource", ref.Resource, "object", klog.KRef(ref.Namespace, ref.Name), "because", why)
		d.remarks.Flash(ref, api.ReasonOrphaned, why)
	}
	for _, c := range family {
		switch {
		case deletion.Orphans() && c.direct:
			err = d.Vouch(ctx, c.Relative)
		case !deletion.Orphans() && (c.shared() || facts.Disowned && c.disowned()):
			err = d.spare(ctx, ref.Namespace, c.Relative)
		}
		if err != nil {
			return deletion, err
		}
	}
	return deletion, nil
}

// Hasten deletes a stopping Pod again, if a user has since given it less time.
func (d *Deleter) Hasten(ctx context.Context, deleted *watch.Object, r *workspace.Resource, stopping *apply.Object) error {
	asked, has := d.Options.Grace(deleted), stopping.Content.GetDeletionGracePeriodSeconds()
	if asked == nil || has == nil || *asked >= *has {
		return nil
	}
	return r.Cluster.DeleteWith(ctx, stopping.Object, metav1.DeleteOptions{GracePeriodSeconds: asked})
}
