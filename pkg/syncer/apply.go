package syncer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/fieldset"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// difference says why an object must be applied. The zero value means that it need not be.
type difference struct {
	// edited says that what the agent wants has changed.
	edited bool
	// drift is a field that someone else has changed or removed.
	drift string
}

func (l live) compare(want *translate.Copy) difference {
	if !l.exists() || translate.StampOf(l.Unstructured) != want.Stamp() {
		return difference{edited: true}
	}
	return difference{drift: l.owned().Missing(want.Object.Object, l.Object)}
}

func (l live) owned() fieldset.Set {
	if l.managers == nil {
		return fieldset.Set{}
	}
	set, _ := fieldset.Parse([]byte(l.managers.Applied.Value())) // What cannot be read is not owned, and so is applied again.
	return set
}

// ours returns the cached object of that name, if this workspace's agent made it.
func (s *session) ours(copies side, namespace, name string) live {
	if o := copies.Get(namespace, name); o != nil && o.Origin == s.Origin && o.Whole() {
		return live{o.Decode(), o.Managers}
	}
	return live{}
}

// converge applies an object of the agent's own if it differs.
func (s *session) converge(ctx context.Context, copies side, want *translate.Copy, have live, m *memo) (err error) {
	if change := have.compare(want); change != (difference{}) {
		_, err = s.apply(ctx, copies, want, have, change, m)
	}
	return err
}

// apply writes an object, and never over one that the agent did not make.
func (s *session) apply(ctx context.Context, copies side, want *translate.Copy, have live, change difference, m *memo) (live, error) {
	if change.drift != "" && change.drift == m.unownable {
		return have, nil
	}
	repair := change.drift != "" || m.applied == want.Stamp() && (!have.exists() || translate.StampOf(have.Unstructured) != m.applied)
	if repair {
		if pause := m.contest.Repair(time.Now()); pause > 0 {
			return have, contested(have, change, pause)
		}
	}
	obj := want.Object
	if have.exists() {
		obj.SetUID(have.GetUID())
	} else {
		// No object has this version, and one that does not exist yet is not asked for any. So this creates
		// or fails, with no read before it.
		obj.SetResourceVersion("1")
	}
	applied, err := copies.apply(ctx, obj)
	if apierrors.IsConflict(err) && !have.exists() {
		applied, err = s.applyOverExisting(ctx, copies, obj)
	}
	if err != nil {
		return have, refusal(copies, obj, err)
	}
	m.applied, m.unownable = want.Stamp(), ""
	if change.drift != "" {
		m.unownable = applied.compare(want).drift
	}
	klog.FromContext(ctx).V(2).Info("Applied", "kind", obj.GetKind(), "object", klog.KObj(obj), "drift", change.drift)
	return applied, nil
}

// applyOverExisting handles a name that is taken although no copy is cached.
func (s *session) applyOverExisting(ctx context.Context, copies side, obj *unstructured.Unstructured) (live, error) {
	o, err := copies.fetch(ctx, obj.GetNamespace(), obj.GetName())
	if err != nil {
		return live{}, err
	}
	if o == nil || o.Origin == s.Origin && o.Managers != nil {
		return live{}, errStale
	}
	if existing := o.Decode(); o.Origin != s.Origin && translate.StampOf(existing).Home == s.Home && upstreamUID(existing) == upstreamUID(obj) {
		// It is ours, and someone has taken its label off.
		obj.SetResourceVersion(o.ResourceVersion)
		return copies.apply(ctx, obj)
	}
	return live{}, blocked(reasonConflict, "the cluster has a %s %s that this agent did not make, and it is left alone: rename one of the two",
		obj.GetKind(), klog.KObj(obj))
}

func upstreamUID(u *unstructured.Unstructured) string {
	return u.GetAnnotations()[api.AnnotationUpstreamUID]
}

func contested(have live, change difference, pause time.Duration) error {
	rival := "something"
	if have.managers != nil && have.managers.Rival != "" {
		rival = have.managers.Rival
	}
	err := blocked(reasonContested, "%s in the cluster keeps changing %s, so repairs are slowed down: stop that, or leave the field out upstream",
		rival, cmp.Or(change.drift, "the copy"))
	err.retry = pause
	return err
}

// refusal passes on the cluster's own words, except on a Secret, whose values they could quote.
func refusal(copies side, obj *unstructured.Unstructured, err error) error {
	var status apierrors.APIStatus
	if !errors.As(err, &status) || connect.Transient(err) || apierrors.IsConflict(err) {
		return copies.server.Explain(err)
	}
	words := status.Status().Message
	if obj.GetKind() == "Secret" {
		words = withoutWords(status.Status())
	}
	return blocked(reasonRefused, "the cluster refused it: %s", words)
}

// withoutWords describes a refusal by its code and fields alone.
func withoutWords(status metav1.Status) string {
	text := fmt.Sprintf("%d %s", status.Code, status.Reason)
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			text += fmt.Sprintf(", %s at %s", cause.Type, cause.Field)
		}
	}
	if strings.Contains(status.Message, "is forbidden: exceeded quota") {
		text += ", exceeded quota"
	}
	return text + " (the rest is withheld, since it could quote the Secret: see the cluster's audit log)"
}
