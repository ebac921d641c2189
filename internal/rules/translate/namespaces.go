package translate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

const (
	podSecurityLabel     = "pod-security.kubernetes.io/enforce"
	podSecurityWarnLabel = "pod-security.kubernetes.io/warn"
)

// podSecurityLevels go from the loosest to the strictest.
var podSecurityLevels = []string{"privileged", "baseline", "restricted"}

// NamespacePolicy is the operator's part in the namespaces of one workspace.
type NamespacePolicy struct {
	Workspace        string
	PodSecurityLevel string
	Labels           map[string]string
}

// Namespace translates an upstream Namespace. Its labels go down under other keys: the cluster acts on a
// namespace's labels (Pod Security, webhooks, its own NetworkPolicies), and that is not a workspace's say. It
// may only ask for a stricter Pod Security level than the operator's, and for warnings.
func (t *Translator) Namespace(original *unstructured.Unstructured) *Copy {
	labels, policy := map[string]string{}, t.Policy
	for key, value := range original.GetLabels() {
		if key != corev1.LabelMetadataName {
			labels[namespaceLabel(key)] = value
		}
	}
	// The cluster would refuse a Namespace with an unknown level.
	if level := original.GetLabels()[podSecurityWarnLabel]; slices.Contains(podSecurityLevels, level) {
		labels[podSecurityWarnLabel] = level
	}
	maps.Copy(labels, policy.Labels)
	labels[podSecurityLabel], labels[api.LabelOrigin] = policy.PodSecurityLevel, t.Origin
	if level := original.GetLabels()[podSecurityLabel]; slices.Index(podSecurityLevels, level) > slices.Index(podSecurityLevels, policy.PodSecurityLevel) {
		labels[podSecurityLabel] = level
	}

	ns := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
	ns.SetName(t.Map(original.GetName()))
	ns.SetLabels(labels)
	annotations := map[string]string{
		api.AnnotationWorkspace:         policy.Workspace,
		api.AnnotationUpstreamNamespace: original.GetName(),
		api.AnnotationUpstreamUID:       string(original.GetUID()),
	}
	if stays := original.GetAnnotations()[api.AnnotationStays]; stays != "" {
		annotations[api.AnnotationStays] = stays // It stands in for a label, and LastLabel reads it back.
	}
	ns.SetAnnotations(annotations)
	return t.sealed(ns)
}

// Own returns an object of the agent's own for one of the workspace's namespaces.
func (t *Translator) Own(apiVersion, kind, namespace, name string, content map[string]any) *Copy {
	obj := &unstructured.Unstructured{Object: content}
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetNamespace(t.Map(namespace))
	obj.SetName(name)
	_ = unstructured.SetNestedField(content, t.Origin, "metadata", "labels", api.LabelOrigin)
	return t.sealed(obj)
}

// IsolationPolicy returns one of the agent's own NetworkPolicies for one of the workspace's namespaces.
func (t *Translator) IsolationPolicy(namespace, name string, spec networkingv1.NetworkPolicySpec) (*Copy, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&spec)
	if err != nil {
		return nil, err
	}
	policy := &unstructured.Unstructured{Object: map[string]any{"spec": content}}
	policy.SetGroupVersionKind(networkingv1.SchemeGroupVersion.WithKind("NetworkPolicy"))
	policy.SetNamespace(t.Map(namespace))
	policy.SetName(name)
	policy.SetLabels(map[string]string{api.LabelIsolation: t.Origin})
	return t.sealed(policy), nil
}

func (t *Translator) sealed(obj *unstructured.Unstructured) *Copy {
	c := &Copy{Object: obj, stamp: Stamp{Version: version, DefaultOrigin: t.DefaultOrigin}}
	c.seal()
	return c
}

// namespaceLabel returns the key under which the cluster's Namespace carries an upstream label.
func namespaceLabel(key string) string {
	suffix := "-" + origin.Digest(key)
	name := key[strings.LastIndex(key, "/")+1:]
	return api.NamespaceLabelPrefix + name[:min(len(name), validation.DNS1123LabelMaxLength-len(suffix))] + suffix
}

// confine keeps a NetworkPolicy from replacing one of the agent's, and from widening the operator's.
func (t *Translator) confine(kind kinds.Kind, obj map[string]any) (err error) {
	if name, _ := field.Path("metadata.name").Get(obj).(string); len(kind.Peers) > 0 && api.IsolationPolicy(name) {
		return fmt.Errorf("names that start with %s are those of the agent's own NetworkPolicies: rename it", api.IsolationPrefix)
	}
	if !t.Confined {
		return nil
	}
	for _, path := range kind.Peers {
		if (path + "[*].ipBlock").Get(obj) != nil {
			err = fmt.Errorf("%s has an ipBlock, which would widen the NetworkPolicy of the cluster's operator: take it out", path)
		}
		path.Visit(obj, func(rule map[string]any, key string) {
			if peers, _ := rule[key].([]any); len(peers) == 0 {
				rule[key] = []any{map[string]any{"namespaceSelector": map[string]any{}}}
			}
		})
	}
	return err
}

func (t *Translator) mapNamespaces(kind kinds.Kind, obj map[string]any) {
	for _, path := range kind.NamespaceNames {
		path.Visit(obj, func(parent map[string]any, key string) {
			if name, _ := parent[key].(string); name != "" {
				parent[key] = t.Map(name)
			}
		})
	}
	for _, path := range kind.NamespaceSelectors {
		path.Visit(obj, t.mapSelector)
	}
}

// confineClaims maps the namespaces in the claim templates of a PodSpec's volumes, and reports whether that changed one.
func (t *Translator) confineClaims(spec map[string]any) (changed bool) {
	field.Path("volumes[*].ephemeral.volumeClaimTemplate.spec").Visit(spec, func(template map[string]any, _ string) {
		before := digest(template)
		t.mapNamespaces(kinds.ClaimKind, template)
		changed = changed || digest(template) != before
	})
	return changed
}

// mapSelector makes a namespace selector match the same namespaces of this workspace, and no others.
func (t *Translator) mapSelector(parent map[string]any, key string) {
	selector, ok := parent[key].(map[string]any)
	if !ok {
		return
	}
	labels := map[string]any{api.LabelOrigin: t.Origin}
	given, _ := selector["matchLabels"].(map[string]any)
	for label, value := range given {
		if label == corev1.LabelMetadataName {
			labels[label] = t.mapNames(value)
		} else {
			labels[namespaceLabel(label)] = value
		}
	}
	selector["matchLabels"] = labels
	for _, requirement := range field.Path("matchExpressions").Maps(selector) {
		if label, _ := requirement["key"].(string); label != corev1.LabelMetadataName {
			requirement["key"] = namespaceLabel(label)
		} else if names := requirement["values"]; names != nil {
			requirement["values"] = t.mapNames(names)
		}
	}
}

// mapNames maps a namespace's name, or a list of them.
func (t *Translator) mapNames(value any) any {
	switch value := value.(type) {
	case string:
		return t.Map(value)
	case []any:
		for i, name := range value {
			value[i] = t.mapNames(name)
		}
	}
	return value
}

var affinityTerms = []field.Path{
	"affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution[*].namespaces",
	"affinity.podAffinity.preferredDuringSchedulingIgnoredDuringExecution[*].podAffinityTerm.namespaces",
	"affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution[*].namespaces",
	"affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution[*].podAffinityTerm.namespaces",
}

func (t *Translator) mapAffinity(spec map[string]any) (err error) {
	const selector = "namespaceSelector"
	for _, path := range affinityTerms {
		path.Visit(spec, func(term map[string]any, list string) {
			names, _ := term[list].([]any)
			switch {
			case len(names) == 0:
			case !t.Same:
				t.mapNames(names)
			case term[selector] != nil:
				err = errors.New("an affinity term has both namespaces and a namespaceSelector, which cannot be kept to this workspace when namespaces keep their names: use one of them")
			default:
				// An unchanged name could be any namespace of the cluster, so a selector must narrow it.
				delete(term, list)
				term[selector] = map[string]any{"matchExpressions": []any{
					map[string]any{"key": corev1.LabelMetadataName, "operator": "In", "values": names},
				}}
			}
			t.mapSelector(term, selector)
		})
	}
	return err
}
