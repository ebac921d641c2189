package translate

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// Parent is what made an object in the cluster, as upstream shows it: an original or another mirror.
type Parent struct {
	Kind   kinds.Kind
	Object *unstructured.Unstructured
	// Exact says that the child's PodSpec was made from the one that Object has now, and from nothing else.
	Exact bool
	// HistoryElsewhere says that Object runs in several clusters, and that another's revisions count as its history.
	HistoryElsewhere bool
	// Current says that the copy was made from what Object has now.
	Current bool
}

// Mirror returns what upstream should show of an object that a synced workload made in the cluster. The
// parent may be nil, and so may shown, which is the mirror as it stands.
func (t *Translator) Mirror(kind kinds.Kind, child *unstructured.Unstructured, namespace string, parent *Parent, shown *unstructured.Unstructured, uids UIDs) *Copy {
	child = uids.Up(kind, child)
	obj, _ := withoutNulls(content(child.Object)).(map[string]any)
	labels, annotations := usersKeys(kinds.Kind{}, child.GetLabels()), usersKeys(kinds.Kind{}, child.GetAnnotations())
	labels[api.LabelTarget] = ""
	annotations[api.AnnotationMirror] = api.Mirror{Target: t.Target, UID: child.GetUID()}.Mark(child.GetName())
	obj["metadata"] = map[string]any{"name": child.GetName(), "namespace": namespace, "labels": labels, "annotations": annotations}
	mirror := &unstructured.Unstructured{Object: obj}
	if shown == nil || shown.GetDeletionTimestamp() == nil || slices.Contains(shown.GetFinalizers(), api.Finalizer(t.Target)) {
		mirror.SetFinalizers([]string{api.Finalizer(t.Target)})
	}
	retarget(kind, obj, func(string) string { return namespace }, uids)
	specs, _ := podspec.Find(obj, kind.PodSpecs) // What is not a PodSpec was not injected.
	for _, match := range specs {
		t.restore(kind, match, parent, shown, annotation(child, api.AnnotationOverridden) != "")
	}
	// A claim gets no owner, so that upstream's garbage collector can never take data.
	if parent != nil && kind.Role != kinds.Claim {
		owners := []metav1.OwnerReference{*metav1.NewControllerRef(parent.Object, parent.Object.GroupVersionKind())}
		if kind.Revision && (parent.HistoryElsewhere || parent.superseded(specs)) {
			owners = OutOfHistory(owners)
		}
		mirror.SetOwnerReferences(owners)
	}
	sealed := t.sealed(mirror)
	sealed.useKeptStamp(child)
	return sealed
}

// templateHash is the label that a Deployment's controller adds to the template of a ReplicaSet.
const templateHash = "pod-template-hash"

// superseded reports whether an earlier revision shows the parent's present template, as it does when only an override has changed
// since. Helm 3 would wait for that one, and an undo to it would undo nothing.
func (p *Parent) superseded(revision []podspec.Match) bool {
	if p.Exact || !p.Current || len(revision) != 1 {
		return false
	}
	shown, present := revision[0], alike(p.Kind, p.Object, revision[0].Spec)
	labels := maps.Clone(pairsAt("labels", shown.Metadata))
	delete(labels, templateHash)
	return reflect.DeepEqual(plain(shown.Spec), plain(present.Spec)) && maps.Equal(labels, pairsAt("labels", present.Metadata)) &&
		maps.Equal(pairsAt("annotations", shown.Metadata), pairsAt("annotations", present.Metadata))
}

// restore shows a revision without overrides, or an undo would write them into the original.
func (t *Translator) restore(kind kinds.Kind, match podspec.Match, parent *Parent, shown *unstructured.Unstructured, overridden bool) {
	var source podspec.Match
	exact := false
	switch {
	case kind.Revision && shown != nil && (parent == nil || !parent.Exact):
		// A revision's template never changes, and its parent has moved on.
		source, exact = alike(kind, shown, match.Spec), true
	case parent == nil && shown != nil:
		source = alike(kind, shown, match.Spec) // Its controller has let go of it.
	case parent != nil:
		source, exact = alike(parent.Kind, parent.Object, match.Spec), kind.Revision && parent.Exact
	}
	if !exact || source.Spec == nil {
		t.uninject(match.Spec, source.Spec)
		return
	}
	clear(match.Spec)
	maps.Copy(match.Spec, source.Spec)
	if overridden && match.Metadata != nil {
		hash := pairsAt("labels", match.Metadata)[templateHash]
		clear(match.Metadata)
		if maps.Copy(match.Metadata, source.Metadata); hash != nil {
			_ = unstructured.SetNestedField(match.Metadata, hash, "labels", templateHash) // Labels are a map.
		}
	}
}

// alike returns a copy of the object's template whose first container the given PodSpec has too, or the zero Match.
func alike(kind kinds.Kind, obj *unstructured.Unstructured, spec map[string]any) podspec.Match {
	const names = field.Path("containers[*].name")
	specs, _ := podspec.Find(obj.Object, kind.PodSpecs)
	for _, match := range specs {
		if first := names.Text(match.Spec); slices.Contains(names.Values(spec), any(first)) {
			return podspec.Match{Spec: runtime.DeepCopyJSON(match.Spec), Metadata: runtime.DeepCopyJSON(match.Metadata)}
		}
	}
	return podspec.Match{}
}

// uninject takes out what the agent added to a PodSpec, and puts back from its source what it replaced.
// What the cluster added, such as a sidecar or a StatefulSet's volumes, stays.
func (t *Translator) uninject(spec, source map[string]any) {
	removeNodeLabels(spec, source, t.Isolation.NodeSelector)
	hideHostsContainer(spec, "initContainers")
	settings := []string{"automountServiceAccountToken", "serviceAccountName", "serviceAccount", "dnsPolicy", "dnsConfig"}
	if node, _ := source["nodeName"].(string); node != "" && spec["nodeName"] == nil {
		settings = append(settings, "nodeName", "affinity")
	} else if node != "" || mentions(spec["affinity"], t.Origin) {
		settings = append(settings, "affinity")
	}
	if spec["priorityClassName"] == nil {
		settings = append(settings, "priorityClassName") // It may be one of the workspace's own.
	}
	for _, name := range settings {
		if delete(spec, name); source[name] != nil {
			spec[name] = source[name]
		}
	}
	injected := append(slices.Clone(t.Env), kubeconfig.KubeconfigEnv())
	for _, path := range []field.Path{
		"volumes", "containers[*].env", "containers[*].volumeMounts", "initContainers[*].env", "initContainers[*].volumeMounts",
	} {
		path.VisitBoth(spec, source, func(holder, sourceHolder map[string]any, key string) {
			var kept []any
			for _, item := range field.Path(key).Maps(holder) {
				name, _ := item["name"].(string)
				written := named(field.Path(key).Maps(sourceHolder), name)
				switch {
				case written != nil && (mentions(item, api.ReservedPrefix) || mentions(written, `"fieldRef"`)):
					kept = append(kept, written)
				case written == nil && (api.Reserved(name) || slices.ContainsFunc(injected, func(v corev1.EnvVar) bool { return v.Name == name })):
				default:
					kept = append(kept, item)
				}
			}
			if holder[key] = kept; len(kept) == 0 {
				delete(holder, key)
			}
		})
	}
}

func named(items []map[string]any, name string) (last map[string]any) {
	for _, item := range items {
		if item["name"] == name {
			last = item
		}
	}
	return last
}

func mentions(value any, text string) bool {
	data, _ := json.Marshal(value) // It came from JSON.
	return strings.Contains(string(data), text)
}

// MirrorStatus returns an object's status as its mirror should show it.
func MirrorStatus(mirror, child *unstructured.Unstructured) map[string]any {
	status := generations{current: child.GetGeneration(), upstream: mirror.GetGeneration()}.status(mirror, child)
	for _, path := range []field.Path{"containerStatuses[*].volumeMounts", "initContainerStatuses[*].volumeMounts"} {
		path.Visit(status, func(container map[string]any, key string) {
			if mounts, listed := container[key].([]any); listed {
				container[key] = slices.DeleteFunc(mounts, func(mount any) bool { return api.Reserved(nameOf(mount)) })
			}
		})
	}
	return status
}
