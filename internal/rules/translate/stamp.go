package translate

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// The injection versions. A copy has the earliest that gives its PodSpecs, so a new one rewrites no other copy. A
// copy of another version keeps what it has until its template changes upstream.
const (
	version = "1"
	// confinedClaimsVersion keeps the claims of ephemeral volumes from naming a stranger's namespace.
	confinedClaimsVersion = "2"
	// guardedAddressesVersion has only the addresses that the workspace may send traffic to.
	guardedAddressesVersion = "3"
	// namedVersion has a node affinity in place of a nodeName, and lets the claim of an ephemeral volume name its volume.
	namedVersion = "4"
)

// Stamp is the content of the applied annotation: its five fields, joined by dots.
type Stamp struct {
	Version string
	// DefaultOrigin is that of the Translator which made the copy.
	DefaultOrigin string
	// Source is a digest of the original's Pod templates; for a run-once kind, of what cannot change in them.
	Source string
	// Injected is a digest of the fields that injection touches, and Rest of all others.
	Injected, Rest string
}

// StampOf reads a copy's stamp. A copy whose stamp is missing or garbled has the zero Stamp.
func StampOf(copied *unstructured.Unstructured) Stamp {
	parts := strings.Split(annotation(copied, api.AnnotationApplied), ".")
	if len(parts) != 5 {
		return Stamp{}
	}
	return Stamp{parts[0], parts[1], parts[2], parts[3], parts[4]}
}

func (s Stamp) String() string {
	return strings.Join([]string{s.Version, s.DefaultOrigin, s.Source, s.Injected, s.Rest}, ".")
}

func annotation(obj *unstructured.Unstructured, key string) string {
	text, _, _ := unstructured.NestedString(obj.Object, "metadata", "annotations", key)
	return text
}

// injectedFields are the fields of a PodSpec that the rewriting may touch.
var injectedFields = []field.Path{
	"automountServiceAccountToken", "serviceAccountName", "serviceAccount", "imagePullSecrets", "volumes",
	"dnsPolicy", "dnsConfig",
	"containers[*].env", "containers[*].envFrom", "containers[*].volumeMounts",
	"initContainers[*].env", "initContainers[*].envFrom", "initContainers[*].volumeMounts",
}

type place struct {
	parent map[string]any
	key    string
	value  any
}

// injected returns the injected fields that are set, and their values.
func (c *Copy) injected() (places []place, values []any) {
	for _, match := range c.specs {
		for _, path := range injectedFields {
			path.Visit(match.Spec, func(parent map[string]any, key string) {
				if value, set := parent[key]; set {
					places, values = append(places, place{parent, key, value}), append(values, path, parent["name"], value)
				}
			})
		}
	}
	return places, values
}

// source must be called before the PodSpecs are rewritten.
func (c *Copy) source(original *unstructured.Unstructured) string {
	if len(c.specs) == 0 {
		return ""
	}
	if c.kind.RunOnce {
		_, values := c.injected()
		return digest(values)
	}
	parts := []any{annotation(original, api.AnnotationIdentity)}
	for _, match := range c.specs {
		parts = append(parts, match.Location, match.Metadata, match.Spec)
	}
	return digest(parts)
}

func (c *Copy) seal() {
	places, values := c.injected()
	if c.pinned != nil {
		values = append(values, c.pinned)
	}
	if len(values) > 0 {
		c.stamp.Injected = digest(values)
	}
	for _, p := range places {
		delete(p.parent, p.key)
	}
	public := maps.Clone(c.Object.Object)
	if c.kind.Confidential != "" {
		public[c.kind.Confidential] = c.resourceVersion
	}
	c.stamp.Rest = digest(public)
	for _, p := range places {
		p.parent[p.key] = p.value
	}
	c.annotate(api.AnnotationApplied, c.stamp.String())
}

func digest(value any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) // It holds JSON values only, and keys come out sorted.
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:12])
}

// Reinjection says whether a copy's Pods would change although their templates upstream have not.
type Reinjection int

const (
	// NoReinjection means that they would not.
	NoReinjection Reinjection = iota
	// Forbidden means that they must not: the object runs once, or an earlier version injected it.
	Forbidden
	// Rollout means that a setting or a ServiceAccount has changed, and the Pods are to follow.
	Rollout
)

// Reinjection compares the copy with the one that the cluster has.
func (c *Copy) Reinjection(live *unstructured.Unstructured) Reinjection {
	switch old := StampOf(live); {
	case old.Source != c.stamp.Source || old.Injected == c.stamp.Injected:
		return NoReinjection
	case c.kind.RunOnce || old.Version != c.stamp.Version:
		return Forbidden
	}
	return Rollout
}

// KeepInjection takes the injected fields from the part of the live copy that the agent applied.
func (c *Copy) KeepInjection(live *unstructured.Unstructured, applied map[string]any) {
	old := StampOf(live)
	c.stamp.Version, c.stamp.Injected = old.Version, old.Injected
	c.annotate(api.AnnotationApplied, c.stamp.String())

	specs, _ := podspec.Find(applied, c.kind.PodSpecs)
	for _, match := range c.specs {
		i := slices.IndexFunc(specs, func(m podspec.Match) bool { return m.Location == match.Location })
		if i < 0 {
			continue
		}
		fields := injectedFields
		if old.Version != namedVersion && c.pinned[match.Location] != "" {
			fields = slices.Concat(fields, pinnedFields)
		}
		for _, path := range fields {
			path.VisitBoth(match.Spec, specs[i].Spec, func(parent, oldParent map[string]any, key string) {
				if value, set := oldParent[key]; set {
					parent[key] = value
				} else if oldParent != nil {
					delete(parent, key)
				}
			})
		}
	}
	c.Needs = append(c.Needs, References(c.kind, c.Object)...)
}

// KeepGrown adds to the copy what admission has added to a list that may only grow.
func (c *Copy) KeepGrown(live *unstructured.Unstructured) {
	if c.kind.Grows == "" || c.kind.Grows.Get(c.Object.Object) == nil {
		return // A list that the agent does not set is the cluster's altogether.
	}
	// A toleration may change its time, and stay the same toleration.
	same := func(a, b map[string]any) bool {
		a, b = maps.Clone(a), maps.Clone(b)
		delete(a, "tolerationSeconds")
		delete(b, "tolerationSeconds")
		return reflect.DeepEqual(a, b)
	}
	c.kind.Grows.Visit(c.Object.Object, func(parent map[string]any, key string) {
		own := c.kind.Grows.Maps(c.Object.Object)
		list, _ := parent[key].([]any)
		for _, item := range c.kind.Grows.Maps(live.Object) {
			if !slices.ContainsFunc(own, func(o map[string]any) bool { return same(o, item) }) {
				list = append(list, item)
			}
		}
		if len(list) > 0 {
			parent[key] = list
		}
	})
}

// Stamp sums up the copy's content.
func (c *Copy) Stamp() Stamp { return c.stamp }
