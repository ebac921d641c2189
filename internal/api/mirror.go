package api

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// Mirror says which object of which cluster an upstream object shows.
type Mirror struct {
	Target string
	UID    types.UID
}

// Mark returns the value of the mirror annotation. It has the object's name in it, since kubectl copies
// annotations to other objects (rollout undo, debug), and those must not pass for mirrors.
func (m Mirror) Mark(name string) string { return m.Target + "/" + name + "/" + string(m.UID) }

// MirrorOf reads the annotation of an object of that name. It returns nil for one that is no mirror.
func MirrorOf(name string, annotations map[string]string) *Mirror {
	target, rest, _ := strings.Cut(annotations[AnnotationMirror], "/")
	if uid, matches := strings.CutPrefix(rest, name+"/"); matches {
		return &Mirror{Target: target, UID: types.UID(uid)}
	}
	return nil
}
