package model

import (
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// errMoot says that an operation found nothing to act on. It does not count.
var errMoot = errors.New("nothing to act on")

func moot(err error) bool {
	return errors.Is(err, errMoot) || apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err)
}

// step is one operation's choices. They follow from the seed and the step's number, whatever the servers hold.
type step struct {
	*world
	number int
	random *rand.Rand
	slot   slot
}

// stepAt returns one that the driver takes outside the random sequence.
func (w *world) stepAt(where slot) step {
	return step{w, w.tally.steps, rand.New(rand.NewPCG(w.seed, 0)), where}
}

type operation struct {
	name   string
	weight int
	kinds  []kind
	do     func(step) error
}

var operations = []operation{
	{"create", 60, syncedKinds, step.create},
	{"edit", 36, syncedKinds, onOriginal(step.edit)},
	{"delete", 8, syncedKinds, onOriginal(step.delete)},
	{"delete in the foreground", 4, syncedKinds, onOriginal(deleteWith(foreground))},
	{"delete and orphan", 3, workloadKinds, onOriginal(deleteWith(orphan))},
	{"make an original anew", 2, []kind{deployments}, onOriginal(step.makeAnew)},
	{"move an object", 18, syncedKinds, onOriginal(step.move)},
	{"move a namespace", 2, syncedKinds, step.moveNamespace},
	{"force an original away", 4, []kind{deployments, jobs, pods, claims}, onOriginal(step.force)},
	{"give up retained data", 6, []kind{claims}, onOriginal(step.giveUpData)},
	{"start a backup", 10, syncedKinds, onOriginal(step.startBackup)},
	{"delete during a backup", 6, syncedKinds, onOriginal(step.deleteDuringBackup)},
	{"finish a backup", 14, syncedKinds, onOriginal(step.finishBackup)},
	{"delete a mirror", 8, []kind{deployments, jobs}, step.deleteMirror},
	{"pose as the operator's claim", 2, []kind{claims}, step.poseAsOperatorsClaim},

	{"change a Placement's mode", 1, syncedKinds, onPolicy(withOtherMode)},
	{"change a Placement's clusters", 1, syncedKinds, onPolicy(withOtherClusters)},
	{"change a Placement's weights", 1, syncedKinds, onPolicy(withOtherWeights)},
	{"delete a Placement", 1, syncedKinds, onPolicy(deleted)},
	{"remake a Placement", 6, syncedKinds, step.remakePlacement},

	{"drift", 6, []kind{deployments, configMaps, secrets}, onCopy(step.drift)},
	{"delete a copy", 6, []kind{deployments, jobs, pods, configMaps, secrets}, onCopy(step.deleteCopy)},
	{"force a copy away", 2, []kind{jobs, pods}, onCopy(step.forceCopy)},
	{"start a Pod", 24, workloadKinds, onCopy(step.startPod)},
	{"report or finish", 14, workloadKinds, onCopy(step.report)},
	{"bind a claim", 6, []kind{claims}, onCopy(step.bind)},
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func pickOperation(random *rand.Rand, favoured []string) operation {
	var lots []operation
	for _, op := range operations {
		if slices.Contains(favoured, op.name) {
			op.weight *= 10
		}
		lots = append(lots, slices.Repeat([]operation{op}, op.weight)...)
	}
	return pick(random, lots...)
}

func onOriginal(do func(step, *object, *life) error) func(step) error {
	return func(s step) error {
		original, err := s.up.get(s.slot)
		if err != nil {
			return err
		} else if original == nil {
			return errMoot
		}
		return do(s, original, s.ledger.lives[original.life()])
	}
}

func (s step) label() string {
	switch {
	case s.slot.followsWorkload():
		return unlabelled
	case s.slot.kind.isDependency():
		return pick(s.random, unlabelled, unlabelled, unlabelled, east, west, north)
	}
	label := pick(s.random, somewhereLabels...)
	return pick(s.random, unlabelled, unlabelled, unlabelled, label, label, label, label, "")
}

func (s step) create() error { return s.createWith(s.label()) }

func (s step) createWith(label string) error {
	if existing, err := s.up.get(s.slot); err != nil {
		return err
	} else if existing != nil {
		return errMoot
	}
	return s.up.create(s.slot, s.slot.manifest(s.ledger.begin(s.slot, label), label))
}

func (s step) edit(*object, *life) error {
	s.ledger.with(func() { s.ledger.edited[s.number] = time.Now() })
	return s.up.patch(s.slot, s.slot.kind.edit(s.number))
}

// startBackup puts another party's finalizer on the original. It counts from when the write has succeeded.
func (s step) startBackup(original *object, l *life) error {
	if original.deleting() || original.backingUp() {
		return errMoot
	}
	err := s.up.setFinalizers(s.slot, original, append(original.GetFinalizers(), backupFinalizer))
	s.ledger.with(func() { l.backingUp = err == nil })
	return err
}

func (s step) deleteDuringBackup(original *object, l *life) error {
	if err := s.startBackup(original, l); err != nil && !original.backingUp() {
		return err
	}
	return s.delete(original, l)
}

func (s step) finishBackup(original *object, l *life) error {
	if !original.backingUp() {
		return errMoot
	}
	s.ledger.with(func() { l.backingUp = false })
	return s.up.setFinalizers(s.slot, original, slices.DeleteFunc(original.GetFinalizers(), func(f string) bool { return f == backupFinalizer }))
}

func (s step) move(original *object, l *life) error {
	label := s.label()
	if label == original.label() {
		return errMoot
	}
	return s.relabel(s.slot, &l.unit, label)
}

func (s step) moveNamespace() error {
	namespace, label := s.ledger.namespaces[s.slot.namespace], pick(s.random, somewhereLabels...)
	if s.random.IntN(4) == 0 {
		label = pick(s.random, unlabelled, "")
	}
	if namespace.labelledOnly(time.Now(), label) {
		return errMoot
	}
	return s.relabel(s.slot.home(), namespace, label)
}

func (w *world) labelNamespace(name, label string) {
	w.note("label %s for %q", name, label)
	must(w.t, w.relabel(slot{kind: namespaces, name: name}, w.ledger.namespaces[name], label))
}

func (w *world) relabel(where slot, u *unit, label string) error {
	return w.ledger.relabel(&u.label, label, func() error { return w.up.patch(where, labelPatch(label)) })
}

// force takes an original away with no agent's consent, as a restore from an older backup would.
func (s step) force(original *object, l *life) error {
	s.ledger.with(func() { l.vanished, l.unguarded, l.backingUp = time.Now(), true, false })
	if err := s.up.patch(s.slot, `{metadata: {finalizers: null}}`); err != nil {
		return err
	}
	bare, err := s.up.get(s.slot)
	if err != nil || bare == nil {
		return err
	}
	if len(bare.GetFinalizers()) == 0 {
		if err := s.up.delete(s.slot, metav1.Preconditions{ResourceVersion: new(bare.GetResourceVersion())}); !apierrors.IsConflict(err) {
			return err
		}
	}
	// An agent was quicker.
	return s.delete(original, l)
}

func (s step) giveUpData(original *object, _ *life) error {
	if !original.retained() {
		return errMoot
	}
	return s.up.patch(s.slot, giveUpPatch)
}

const giveUpPatch = `{metadata: {annotations: {` + api.AnnotationRetained + `: null}}}`
