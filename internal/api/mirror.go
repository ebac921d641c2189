package api

import (
	"crypto/sha256"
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

// LabelsAudience are on the mirrors in a large fleet, and keep each mirror out of the other clusters' watches. A selector cannot say
// "without the label, or with this value", but it can rule out all other values. So the labels hold two digits of a hash of the
// cluster's name. The rare clusters with the same digits see each other's mirrors, as all do in a small fleet.
var LabelsAudience = [2]string{Prefix + "audience-1", Prefix + "audience-2"}

const audienceDigits = "0123456789abcdefghijklmnopqrstuvwxyz"

// Audience returns the labels of a target's mirrors.
func Audience(target string) map[string]string {
	sum, labels := sha256.Sum256([]byte(target)), map[string]string{}
	for i, key := range LabelsAudience {
		labels[key] = string(audienceDigits[int(sum[i])%len(audienceDigits)])
	}
	return labels
}

// AudienceSelector matches the objects that have a target's Audience, or none.
func AudienceSelector(target string) string {
	var requirements []string
	for _, key := range LabelsAudience {
		others := strings.Replace(audienceDigits, Audience(target)[key], "", 1)
		requirements = append(requirements, key+" notin ("+strings.Join(strings.Split(others, ""), ",")+")")
	}
	return strings.Join(requirements, ",")
}
