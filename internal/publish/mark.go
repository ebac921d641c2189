package publish

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// provenance says what a definition was made from.
type provenance string

const (
	fromOpenAPI provenance = "openapi"
	fromCRD     provenance = "crd"
	fromAgent   provenance = "agent"
)

const (
	guardedWord = "guarded"
	// maxDigests bounds the annotation. A forgotten digest costs a read of the whole CRD, never a write.
	maxDigests = 16
)

// mark is the value of api.AnnotationPublished, such as "openapi guarded 1f0c2a9e77b3". A CRD that is not ours
// has the zero mark.
type mark struct {
	from provenance
	// guarded says that the schemas refuse strategic merge patches of lists.
	guarded bool
	// digests identify definitions that the CRD includes, so that its metadata shows when there is nothing to do.
	digests []string
}

func markOf(crd *metav1.ObjectMeta) mark {
	if crd == nil {
		return mark{}
	}
	words := strings.Fields(crd.Annotations[api.AnnotationPublished])
	if len(words) == 0 {
		return mark{}
	}
	m := mark{from: provenance(words[0]), digests: words[1:]}
	if len(m.digests) > 0 && m.digests[0] == guardedWord {
		m.guarded, m.digests = true, m.digests[1:]
	}
	return m
}

func (m mark) String() string {
	words := []string{string(m.from)}
	if m.guarded {
		words = append(words, guardedWord)
	}
	return strings.Join(append(words, m.digests...), " ")
}

func (m mark) covers(def definition, guarded bool) bool {
	return m.guarded == guarded && slices.Contains(m.digests, def.digest)
}

// with returns the mark of the CRD once def is merged into it. After a change of shape, every other
// definition has to be merged in again.
func (m mark) with(def definition, guarded bool) mark {
	next := mark{from: def.from, guarded: guarded, digests: []string{def.digest}}
	if m.guarded == guarded {
		next.digests = append(next.digests, m.digests[:min(len(m.digests), maxDigests-1)]...)
	}
	return next
}
