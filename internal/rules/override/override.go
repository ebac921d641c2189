// Package override changes an original for one cluster, by the overrides of a Placement. It comes before the translation, so whatever
// an override brings meets the same refusals as if the user had written it.
package override

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// Cluster is what an override can know of a SyncTarget.
type Cluster struct {
	Name   string
	Labels map[string]string
}

// Override is one of a Placement's.
type Override struct {
	api.Override
	// Place names it in messages.
	Place string
	// split says that its Placement shares replicas out.
	split bool
}

// Set is some overrides, in the order in which they apply.
type Set []Override

// Of returns those of a Placement.
func Of(name string, spec api.PlacementSpec) (s Set) {
	for i, o := range spec.Overrides {
		s = append(s, Override{o, fmt.Sprintf("overrides[%d] of the Placement %s", i, name), spec.Mode == api.ModeSplit})
	}
	return s
}

// For returns those that target an object, in whichever cluster.
func (s Set) For(kind schema.GroupKind, name string) (matching Set) {
	for _, o := range s {
		if t := o.Target; t.Kind == kind.Kind && (t.Name == "" || t.Name == name) && o.inGroup(kind.Group) {
			matching = append(matching, o)
		}
	}
	return matching
}

func (o Override) inGroup(group string) bool {
	if o.Target.Group != "" {
		return o.Target.Group == group
	}
	own, isBuiltin := builtin(o.Target)
	return !isBuiltin || own.Group == group
}

// Text is the same for two sets only if they have the same effect.
func (s Set) Text() string {
	var text strings.Builder
	for _, o := range s {
		_ = json.NewEncoder(&text).Encode(o.Override) // It came from JSON.
	}
	return text.String()
}

// References lists what the patches themselves name, for an object of that kind.
func (s Set) References(kind kinds.Kind) (refs []podspec.Reference) {
	for _, o := range s {
		patch := &unstructured.Unstructured{}
		if utiljson.Unmarshal(o.Patch.Raw, &patch.Object) == nil {
			refs = append(refs, translate.References(kind, patch)...)
		}
	}
	return refs
}

// Apply returns an original as it is to be in a cluster. That is the original itself if no override holds for it there.
func (s Set) Apply(kind kinds.Kind, original *unstructured.Unstructured, cluster Cluster) (*unstructured.Unstructured, error) {
	changed := original
	for _, o := range s.For(original.GroupVersionKind().GroupKind(), original.GetName()) {
		selector, err := metav1.LabelSelectorAsSelector(&o.Clusters)
		if err == nil && selector.Matches(labels.Set(cluster.Labels)) {
			changed, err = o.apply(kind, changed, cluster.variable)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.Place, err)
		}
	}
	return changed, nil
}

func (o Override) apply(kind kinds.Kind, before *unstructured.Unstructured, variable lookup) (*unstructured.Unstructured, error) {
	if kind.Confidential != "" {
		return nil, errors.New("an override cannot change a Secret, since a Placement is no place for its values: let the workload name another Secret")
	}
	patch, err := o.patch(variable)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(before.Object)
	if err != nil {
		return nil, err
	}
	if typed := catalog.NewTyped(before.GroupVersionKind()); typed != nil {
		text, err = mergeByKeys(text, patch, typed)
	} else {
		text, err = jsonpatch.MergePatch(text, patch)
	}
	after := &unstructured.Unstructured{}
	if err == nil {
		err = utiljson.Unmarshal(text, &after.Object)
	}
	if err != nil {
		return nil, fmt.Errorf("the patch cannot be merged: %w", err)
	}
	return after, o.checkFixed(kind, before, after)
}

// mergeByKeys turns the library's panic over a list's malformed key into an error.
func mergeByKeys(object, patch []byte, typed any) (merged []byte, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	return strategicpatch.StrategicMergePatch(object, patch, typed)
}

// checkFixed refuses a change to what identifies an object, or decides where it runs. Every agent must see the same of those.
func (o Override) checkFixed(kind kinds.Kind, before, after *unstructured.Unstructured) error {
	fixed := []field.Path{"apiVersion", "kind", "spec.selector", "status"}
	if o.split {
		fixed = append(fixed, translate.Replicas)
	}
	if kind.ClaimTemplates != "" {
		fixed = append(fixed, kind.ClaimTemplates)
	}
	for _, path := range fixed {
		switch {
		case reflect.DeepEqual(path.Values(before.Object), path.Values(after.Object)):
		case path == translate.Replicas:
			return errors.New("under Split, an override cannot change spec.replicas: give the clusters weights")
		default:
			return fmt.Errorf("an override cannot change %s", path)
		}
	}
	switch {
	case !reflect.DeepEqual(fixedMetadata(before), fixedMetadata(after)):
		return errors.New("of the metadata, an override can change only labels and annotations, to text, and none that starts with " + api.Prefix)
	case !slices.Equal(claims(kind, before), claims(kind, after)):
		return errors.New("an override cannot change which claims an object mounts")
	case kind.Surges != nil && kind.Surges(before.Object) && !kind.Surges(after.Object):
		return errors.New("an override cannot make a workload stop surging, since moves go by the original's strategy")
	}
	return nil
}

// fixedMetadata returns the metadata without the labels and annotations that a user may choose.
func fixedMetadata(obj *unstructured.Unstructured) map[string]any {
	fixed := map[string]any{}
	metadata, _ := obj.Object["metadata"].(map[string]any)
	for name, value := range metadata {
		pairs, isMap := value.(map[string]any)
		if !isMap || name != "labels" && name != "annotations" {
			fixed[name] = value
			continue
		}
		for key, value := range pairs {
			if _, isText := value.(string); !isText || strings.HasPrefix(key, api.Prefix) {
				fixed[name+" "+key] = value
			}
		}
	}
	return fixed
}

func claims(kind kinds.Kind, obj *unstructured.Unstructured) (names []string) {
	for _, ref := range translate.References(kind, obj) {
		if ref.Resource == kinds.Claims {
			names = append(names, ref.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}
