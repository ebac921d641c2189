package workload

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// trialLag is how long a trial waits for what the same client has just made: its Namespace, a quota, a LimitRange.
	trialLag = 3 * time.Second
	// trialHold keeps a namespace that was made for a trial until the object itself can ask for it.
	trialHold = 30 * time.Second
)

// Trial finds out what would become of a write to upstream, by a dry run in the cluster.
type Trial struct {
	observer    *observer
	translation translation
	applier     *workspace.Applier
	guards      *guards
	pods        workspace.View
	quotas      quotaLimits
}

// NewTrial returns one that translates as the Controller does.
func NewTrial(c *Controller) Trial {
	return Trial{c.observer, c.down.translation, c.down.applier, c.down.guards, c.pods, c.quotas}
}

// Concerned returns the clusters that would get a write, in the order of their names. Any agent can tell that.
func (t Trial) Concerned(ctx context.Context, write workspace.Write) []string {
	before, after := write.Before, write.After
	if after.GetDeletionTimestamp() != nil || before != nil && translate.SameButForPlace(before, after) {
		return nil
	} else if mirror := api.MirrorOf(after.GetName(), after.GetAnnotations()); mirror != nil {
		return []string{mirror.Target}
	}
	o := &object{
		Ref:      workspace.Ref{Resource: write.Resource, Namespace: after.GetNamespace(), Name: after.GetName()},
		resource: cmp.Or(t.observer.resources.Get(write.Resource), &workspace.Resource{}), original: &apply.Object{Content: after},
	}
	return t.observer.placer.Judges(write.Resource, t.labelOf(ctx, o).Placed().Names())
}

// Try returns the refusal that the object would meet, or nil if it would meet none or that cannot be told.
func (t Trial) Try(ctx context.Context, write workspace.Write) (tried apply.Tried, _ error) {
	resource, before, after := write.Resource, write.Before, write.After
	r, spec := t.observer.resources.Get(resource), t.observer.target.Spec()
	switch mirror := api.MirrorOf(after.GetName(), after.GetAnnotations()); {
	case r == nil || after.GetDeletionTimestamp() != nil || before != nil && translate.SameButForPlace(before, after):
		return tried, nil
	case mirror != nil && mirror.Target == t.observer.target.Name:
		return tried, translate.CheckMirrorEdit(r.Kind, before, after)
	case mirror != nil || !r.Synced || spec.Paused || spec.Removing:
		return tried, nil
	}
	o := &object{
		Ref: workspace.Ref{Resource: resource, Namespace: after.GetNamespace(), Name: after.GetName()}, resource: r, original: &apply.Object{Content: after},
	}
	if !t.placedHere(ctx, o) {
		return tried, nil
	}
	if r.Autoscales && o.location.Placed.Splits() {
		return tried, errSplitScaled
	}
	t.prepare(ctx, o)
	if before == nil && r.Cluster.Labelled(r.Cluster.Get(o.Namespace, o.Name)) {
		return tried, nil // It will adopt or replace that one, whose ports and share of a quota would count against it.
	}
	if before != nil && (t.findCopy(ctx, o) != nil || o.copy == nil && r.RunOnce && translate.Started(after)) {
		return tried, nil
	}
	want, err := t.translation.draft(ctx, o)
	if problem, is := errors.AsType[*queue.Problem](err); is && problem.Reason == api.ReasonOverride {
		// The Placement may not be the writer's to mend, and the other clusters can take the write.
		return apply.Tried{Warnings: []string{"the cluster " + t.observer.target.Name + " will not get this: " + err.Error()}}, nil
	} else if isRefusal(err) {
		return tried, err
	} else if err != nil {
		return tried, nil //nolint:nilerr // A cache is not ready, which is no fault of the object.
	}
	if added := t.addedAddresses(ctx, o, before); added != nil {
		return tried, added
	}
	if o.copy != nil { // Only an edit has one.
		if err := translate.CheckFixed(r.Kind, before, after); err != nil {
			return tried, err
		}
		respectCluster(o, want, false)
		_ = want.KeepFixed(o.copy.Content) // CheckFixed has judged the edit.
		want.Object.SetResourceVersion("")
	}
	if err := t.askGuards(ctx, o, want); isRefusal(err) {
		return tried, err
	}
	tried, err = t.dryRun(ctx, o, want)
	if err != nil && !write.Strict && !r.Served.ServerSideApplyOnly && strings.Contains(err.Error(), "field not declared in schema") {
		// kcp prunes the outcome of a strategic merge patch only after admission.
		return apply.Tried{Warnings: []string{err.Error()}}, nil
	}
	return tried, err
}

// Allocate returns the outcome of a dry run upstream with the values that the cluster would allocate, or nil if it would add none.
func (t Trial) Allocate(ctx context.Context, resource string, after *unstructured.Unstructured) *unstructured.Unstructured {
	r, write := t.observer.resources.Get(resource), workspace.Write{Resource: resource, After: after}
	if r == nil || !t.observer.scope.Serves(after.GetNamespace()) {
		return nil
	}
	if cached := r.Upstream.Get(after.GetNamespace(), after.GetName()); cached != nil && cached.UID == after.GetUID() {
		before, err := r.Upstream.Load(ctx, cached)
		if err != nil {
			return nil
		}
		write.Before = before.Content
	}
	tried, refusal := t.Try(ctx, write)
	copied := &unstructured.Unstructured{}
	if refusal != nil || copied.UnmarshalJSON(tried.Object) != nil {
		return nil
	}
	return translate.ShowGenerated(r.Kind, after, copied)
}

// isRefusal reports whether the agent itself has judged the object, and is not merely waiting for something.
func isRefusal(err error) bool {
	problem, known := errors.AsType[*queue.Problem](err)
	return known && problem.Reason != api.ReasonWaiting
}

// askGuards gives a feature a moment to get ready for a namespace that is new.
func (t Trial) askGuards(ctx context.Context, o *object, want *translate.Copy) (err error) {
	proposal := o.proposal(want)
	proposal.Trial = true
	await(ctx, func() bool {
		err = t.guards.admit(ctx, proposal)
		return !errors.Is(err, queue.ErrStale)
	})
	return err
}

func (t Trial) placedHere(ctx context.Context, o *object) bool {
	label := t.labelOf(ctx, o)
	o.location.Placed = label.Placed()
	return label.Includes(t.observer.target.Name) && o.namespace != nil && !o.namespace.Deleting
}

// labelOf returns the label that would place an object. It waits for a Namespace that is new, and for the place that it is about to get.
func (t Trial) labelOf(ctx context.Context, o *object) (label placement.Label) {
	own := placement.LabelOf(o.resource.Kind, o.original.Content)
	await(ctx, func() bool {
		o.namespace = t.observer.namespaces.Get("", o.Namespace)
		label = own.Or(workspace.LabelOf(o.namespace))
		return o.namespace != nil && (own.Set || !t.observer.namespaceAboutToBePlaced(o.namespace))
	})
	if o.resource.Role != kinds.Claim || own.Set {
		return label
	}
	// It goes with the workloads that name it.
	if holders := api.Holders(o.original.Content.GetFinalizers()); len(holders) > 0 {
		return placement.On(holders[0])
	} else if t.observer.namedElsewhere(o) {
		return placement.On("")
	}
	return label
}

// prepare has the cluster's namespace made, with what governs it, as the object's own reconcile would.
func (t Trial) prepare(ctx context.Context, o *object) {
	needs, _ := t.observer.resources.Governors(o.Namespace)
	needs = append(needs, workspace.NamespaceRef(o.Namespace))
	if !t.observer.target.Spec().TakesNew() {
		return
	}
	if !workspace.LabelOf(o.namespace).Includes(t.observer.target.Name) {
		user := workspace.Ref{Namespace: o.Namespace, Name: rand.String(10)}
		t.observer.needs.Declare(user, needs)
		time.AfterFunc(trialHold, func() { t.observer.needs.Declare(user, nil) })
	}
	await(ctx, func() bool {
		return !slices.ContainsFunc(needs, func(need workspace.Ref) bool { return queue.Quiet(t.observer.needs.Reconciled(need)) })
	})
}

// findCopy asks the cluster if the cache has none, since an edit can follow a creation at once.
func (t Trial) findCopy(ctx context.Context, o *object) (err error) {
	copies := o.resource.Cluster
	found := copies.Get(o.Namespace, o.Name)
	if found == nil {
		found, err = copies.Fetch(ctx, o.Namespace, o.Name)
	}
	if err == nil && copies.Labelled(found) && workspace.UpstreamUID(found) == o.original.Content.GetUID() {
		o.copy, err = copies.Load(ctx, found)
	}
	return err
}

// addedAddresses returns the foreign ones that the write brings. Those of Pods that have gone stand in no edit's way.
func (t Trial) addedAddresses(ctx context.Context, o *object, before *unstructured.Unstructured) translate.ForeignAddresses {
	earlier := &object{Ref: o.Ref, resource: o.resource, original: &apply.Object{Content: before}}
	if o.foreign != nil && before != nil {
		_, _ = t.translation.draft(ctx, earlier) // Without an answer, all count as added.
	}
	if added := slices.DeleteFunc(o.foreign, func(address string) bool { return slices.Contains(earlier.foreign, address) }); len(added) > 0 {
		return added
	}
	return nil
}

func (t Trial) dryRun(ctx context.Context, o *object, want *translate.Copy) (apply.Tried, error) {
	if !t.applier.HasNamespace(o.Namespace) {
		return apply.Tried{}, nil
	}
	tried, err := o.proposal(want).Try(ctx)
	if isVerdict(err) {
		return apply.Tried{}, err
	} else if err != nil {
		tried.Object = nil
	}
	return tried, nil
}

// passing are the words of refusals that end by themselves, or once something else has been made. A namespace's share
// of the workspace's quota grows on demand, and a guard has held the object against the whole.
var passing = []string{
	"status unknown for quota", "being terminated", "error looking up service account", "failed calling webhook", "exceeded quota: " + api.QuotaName + ",",
}

// isVerdict reports whether the cluster has judged the object itself.
func isVerdict(err error) bool {
	var answer apierrors.APIStatus
	return errors.As(err, &answer) && !connect.Transient(err) && !connect.Unpermitted(err) &&
		!apierrors.IsNotFound(err) && !apierrors.IsAlreadyExists(err) && !apierrors.IsConflict(err) &&
		!slices.ContainsFunc(passing, func(words string) bool { return strings.Contains(answer.Status().Message, words) })
}

func await(ctx context.Context, done func() bool) {
	_ = wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, trialLag, true, func(context.Context) (bool, error) { return done(), nil })
}
