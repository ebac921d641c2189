package crds

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// provenance says what a Definition was made from.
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

// Mark is the value of api.AnnotationPublished, such as "openapi guarded 1f0c2a9e77b3". A CRD that someone else has made
// has the zero Mark.
type Mark struct {
	// Guarded says that package guard has taken the keyed lists out of the schemas.
	Guarded bool

	from provenance
	// digests identify the definitions that the CRD includes, so that its metadata shows when there is nothing to do.
	digests []string
}

// MarkOf reads the mark in the metadata of a CRD or an APIResourceSchema, which may be nil.
func MarkOf(crd *metav1.ObjectMeta) Mark {
	if crd == nil {
		return Mark{}
	}
	words := strings.Fields(crd.Annotations[api.AnnotationPublished])
	if len(words) == 0 {
		return Mark{}
	}
	m := Mark{from: provenance(words[0]), digests: words[1:]}
	if len(m.digests) > 0 && m.digests[0] == guardedWord {
		m.Guarded, m.digests = true, m.digests[1:]
	}
	return m
}

func (m Mark) String() string {
	words := []string{string(m.from)}
	if m.Guarded {
		words = append(words, guardedWord)
	}
	return strings.Join(append(words, m.digests...), " ")
}

// Ours reports whether an agent or a command has published the CRD.
func (m Mark) Ours() bool { return m.from != "" }

// Includes reports whether the CRD is known to need no change for a definition.
func (m Mark) Includes(def Definition) bool {
	return m.Guarded == def.Guarded && slices.Contains(m.digests, def.digest)
}

// with returns the mark of the CRD once a definition is merged into it. When the guard comes or goes, every other
// definition has to be merged in again.
func (m Mark) with(def Definition) Mark {
	next := Mark{from: def.from, Guarded: def.Guarded, digests: []string{def.digest}}
	if m.Guarded == def.Guarded {
		next.digests = append(next.digests, m.digests[:min(len(m.digests), maxDigests-1)]...)
	}
	return next
}
