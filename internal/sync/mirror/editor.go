package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// editor takes a user's edits of a mirror to its child, and tells of those that cannot get there.
type editor struct {
	translator *translate.Translator
	remarks    *report.Remarks
	observer   *observer
}

// step is what has become of an edit.
type step int

const (
	// dropped also stands for none. The mirror is then made to show the child again.
	dropped step = iota
	passed
	// postponed leaves the mirror as it is.
	postponed
)

// pass replaces the pair's child by the edited one. want is what show makes of the child as it is.
func (e editor) pass(ctx context.Context, p *pair, want *translate.Copy, show func(child *unstructured.Unstructured) *translate.Copy) (step, error) {
	r := p.resource
	past := translate.Shown{Applied: workspace.Owned(p.mirror).Extract(p.mirror.Content.Object), Keys: p.Memo.agreed.keys}
	edited := e.translator.MirrorEdit(r.Kind, p.uids.Up(r.Kind, p.child.Content), p.mirror.Content, want, past)
	switch {
	case edited == nil:
		return dropped, nil
	case p.facts.Paused:
		return postponed, nil
	}
	// Something in the cluster may keep taking out a label that the user has added.
	annotations := edited.GetAnnotations()
	delete(annotations, api.AnnotationKeptStamp)
	marks := fmt.Sprint(edited.GetLabels(), annotations)
	if marks == p.Memo.marks && workspace.Compare(p.mirror, want) == (workspace.Difference{}) {
		if pause := p.Memo.edits.Repair(time.Now()); pause > 0 {
			p.After(pause)
			return postponed, nil
		}
	}
	uids, err := e.observer.withJobs(p.Namespace, p.uids)
	if err != nil {
		return postponed, err
	}
	p.Memo.marks, p.uids = marks, uids
	edited = uids.Down(r.Kind, edited)
	if translate.StampOf(p.mirror.Content) == want.Stamp() {
		translate.KeepStamp(edited, p.mirror.Content, show)
	}
	child, err := r.Cluster.Update(ctx, p.child, edited)
	if problem, refused := errors.AsType[*queue.Problem](workspace.Refusal(edited, err)); refused {
		e.remarks.Flash(p.Ref, api.ReasonUndone, "the edit has not reached the real object, since "+problem.Error())
		return dropped, nil
	} else if err != nil {
		return postponed, err
	}
	p.child = child
	p.agree()
	return passed, nil
}

// agreement is the state of a mirror in which it last had no edit that its child lacked.
type agreement struct {
	keys       string
	generation int64
}

func (p *pair) agree() {
	p.Memo.agreed = agreement{translate.MarkKeys(p.mirror.Content), p.mirror.Content.GetGeneration()}
}

// undone tells of an edit that is about to be put back, unless its refusal has been told. Which field that is shows only
// while the child stays the same.
func (e editor) undone(p *pair, field string) {
	edited := field != "" && (p.resource.KeepAddresses != nil || !strings.HasPrefix(field, "metadata."))
	if last := p.Memo.agreed.generation; last != 0 && last < p.mirror.Content.GetGeneration() && !p.mirror.Deleting {
		edited = true
	}
	if reason, _ := e.remarks.Get(p.Ref); edited && reason == "" {
		e.remarks.Flash(p.Ref, api.ReasonUndone, "the edit of "+cmp.Or(field, "a field")+" was undone, since the real object cannot take it: change its owner instead")
	}
}
