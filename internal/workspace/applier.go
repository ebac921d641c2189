package workspace

import (
	"cmp"
	"context"
	"hash/maphash"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/fieldset"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// Difference says why an object must be applied. The zero value means that it need not be.
type Difference struct {
	// Edited says that what the agent wants has changed.
	Edited bool
	// Drift is a field that someone else has changed or removed.
	Drift string
}

// Compare returns the difference between the object that a server has, which may be nil, and the object that it should have.
func Compare(have *apply.Object, want *translate.Copy) Difference {
	if have == nil || translate.StampOf(have.Content) != want.Stamp() {
		return Difference{Edited: true}
	}
	return Difference{Drift: Owned(have).Missing(want.Guarded(), have.Content.Object)}
}

// Owned returns the fields that the agent has applied, and that nobody has changed since.
func Owned(o *apply.Object) fieldset.Set {
	if o.Managers == nil {
		return fieldset.Set{}
	}
	set, _ := fieldset.Parse([]byte(o.Managers.Applied.Value())) // What cannot be read is not owned, and so is applied again.
	return set
}

var memoSeed = maphash.MakeSeed()

// Repairs is what is remembered of one object between applies.
type Repairs struct {
	applied uint64 // a hash of the Stamp
	contest pace.Contest
	// unownable is a field that still looked like drift after its repair, since admission rewrites all of it.
	unownable string
}

// Applier writes to the cluster: only in namespaces that the workspace has, and never over what the agent did not make.
type Applier struct {
	translator *translate.Translator
	namespaces View
	operators  bool // The namespaces are the operator's, and have no origin label.
}

// HasNamespace reports whether the cluster has the workspace's namespace of that upstream name.
func (a *Applier) HasNamespace(name string) bool { return a.usable(a.namespaces.Get("", name)) }

func (a *Applier) usable(ns *watch.Object) bool {
	return ns != nil && !ns.Deleting && (a.operators || a.namespaces.Labelled(ns))
}

// Apply removes a difference, and returns what the cluster then has.
func (a *Applier) Apply(ctx context.Context, to View, want *translate.Copy, have *apply.Object, d Difference, memo *Repairs) (*apply.Object, error) {
	if d == (Difference{}) || d.Drift != "" && d.Drift == memo.unownable {
		return have, nil
	}
	stamp := maphash.Comparable(memoSeed, want.Stamp())
	if d.Drift != "" || memo.applied == stamp && (have == nil || translate.StampOf(have.Content) != want.Stamp()) {
		if pause := memo.contest.Repair(time.Now()); pause > 0 {
			return have, contested(have, d, pause)
		}
	}
	applied, err := a.write(ctx, to, want.Object, have)
	if err != nil {
		return have, Refusal(want.Object, err)
	}
	memo.applied, memo.unownable = stamp, ""
	if d.Drift != "" {
		memo.unownable = Compare(applied, want).Drift
	}
	klog.FromContext(ctx).V(2).Info("Applied", "kind", want.Object.GetKind(), "object", klog.KObj(want.Object), "drift", d.Drift)
	return applied, nil
}

func (a *Applier) write(ctx context.Context, to View, u *unstructured.Unstructured, have *apply.Object) (*apply.Object, error) {
	if have != nil {
		return to.Apply(ctx, u, have.Object)
	}
	if u.GetNamespace() != "" && !a.usable(a.namespaces.Client.Get("", u.GetNamespace())) {
		return nil, queue.ErrStale
	}
	created, err := to.Apply(ctx, u, nil)
	if !apierrors.IsConflict(err) {
		return created, err
	}
	o, err := to.Client.Fetch(ctx, u.GetNamespace(), u.GetName())
	switch {
	case err != nil || o == nil || to.Applied(o):
		return nil, cmp.Or(err, queue.ErrStale)
	case !to.Labelled(o) && translate.StampOf(o.Decode()).DefaultOrigin == a.translator.DefaultOrigin && string(UpstreamUID(o)) == u.GetAnnotations()[api.AnnotationUpstreamUID]:
		// It is ours, and someone has taken its label off.
		u.SetResourceVersion(o.ResourceVersion)
		return to.Apply(ctx, u, o)
	}
	return nil, queue.Problemf(api.ReasonNameTaken, "the cluster has a %s %s that this agent did not make, and it is left alone: rename one of the two",
		u.GetKind(), klog.KObj(u))
}

func contested(have *apply.Object, d Difference, pause time.Duration) error {
	rival := "something"
	if have != nil && have.Managers != nil && have.Managers.Rival != "" {
		rival = have.Managers.Rival
	}
	problem := queue.Problemf(api.ReasonContested, "%s in the cluster keeps changing %s, so repairs are slowed down: stop that, or leave the field out upstream",
		rival, cmp.Or(d.Drift, "the copy"))
	problem.RetryAfter = pause
	return problem
}
