package translate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// References lists what an object of either side names in its namespace, as it stands.
func References(kind kinds.Kind, obj *unstructured.Unstructured) []podspec.Reference {
	refs := namedOutside(kind, obj)
	specs, _ := podspec.Find(obj.Object, kind.PodSpecs) // Down reports what is wrong with them.
	for _, match := range specs {
		refs = append(refs, namedInside(match.Spec)...)
	}
	return refs
}

// namedInside lists what a PodSpec names.
func namedInside(spec map[string]any) []podspec.Reference {
	refs := podspec.References(spec)
	for _, name := range podspec.ResourceClaimTemplates(spec) {
		refs = append(refs, podspec.Reference{Resource: kinds.ResourceClaimTemplates, Name: name})
	}
	return refs
}

// namedOutside lists what an object names outside its PodSpecs.
func namedOutside(kind kinds.Kind, obj *unstructured.Unstructured) []podspec.Reference {
	var refs []podspec.Reference
	for _, path := range kind.SecretNames {
		for _, value := range path.Values(obj.Object) {
			if name, _ := value.(string); name != "" {
				refs = append(refs, podspec.Reference{Resource: kinds.Secrets, Name: name})
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(kind.Annotations)) {
		if name := strings.TrimPrefix(annotation(obj, key), obj.GetNamespace()+"/"); name != "" && !strings.Contains(name, "/") {
			refs = append(refs, podspec.Reference{Resource: kind.Annotations[key], Name: name})
		}
	}
	return refs
}

// mapReferences gives the cluster's names to the namespaces in references to objects, unless they have those already.
// Upstream's UIDs mean nothing there.
func (t *Translator) mapReferences(kind kinds.Kind, obj map[string]any, own string) {
	annotations := pairsAt("metadata.annotations", obj)
	for key := range kind.Annotations {
		value, _ := annotations[key].(string)
		if namespace, name, qualified := strings.Cut(strings.TrimSpace(value), "/"); qualified && !strings.HasSuffix(namespace, "-"+t.Origin) {
			annotations[key] = t.Map(cmp.Or(namespace, own)) + "/" + name
		}
	}
	retarget(kind, obj, func(namespace string) string { return t.Map(cmp.Or(namespace, own)) }, nil)
}

// retarget cuts each of an object's references down to a kind, a name, the namespace that a function makes of its own, and the
// other side's UID if that is known.
func retarget(kind kinds.Kind, obj map[string]any, namespace func(string) string, uids UIDs) {
	for _, path := range kind.ObjectReferences {
		path.Visit(obj, func(holder map[string]any, key string) {
			if ref, ok := holder[key].(map[string]any); ok {
				cut := map[string]any{"kind": ref["kind"], "name": ref["name"], "namespace": namespace(field.Path("namespace").Text(ref))}
				if uid := uids[referent(ref).UID]; uid != "" {
					cut["uid"] = string(uid)
				}
				holder[key] = withoutNulls(cut)
			}
		})
	}
}
