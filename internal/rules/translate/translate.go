// Package translate turns an original into its copy, and a copy's state into what the original shows. It
// has no client and no clock: the result depends on the objects and the settings alone, so the agent and
// `syncer render` agree, and a restart changes nothing.
package translate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// ErrReserved refuses a Secret or ConfigMap that has one of the agent's names.
var ErrReserved = errors.New("names that start with " + api.ReservedPrefix + " are the agent's own: rename it")

// ErrNameTaken refuses an original whose name the operator has given to another object.
var ErrNameTaken = errors.New("the cluster's operator keeps an object of that name in each namespace: rename it")

// Accounts looks up an upstream ServiceAccount in the original's namespace. It returns nil for none.
type Accounts func(name string) *corev1.ServiceAccount

// Copy is what the cluster should hold for an original.
type Copy struct {
	Object *unstructured.Unstructured
	// Needs lists the ConfigMaps, Secrets, claims and ResourceClaimTemplates that the copy names, the agent's own included.
	Needs []podspec.Reference
	// Tokens says what the token Secrets among them hold.
	Tokens []Token
	// Accounts lists the ServiceAccounts that were looked up, and Missing those that do not exist.
	Accounts, Missing []string

	kind  kinds.Kind
	specs []podspec.Match
	stamp Stamp
	// pinned has the node that each PodSpec named, by its location.
	pinned map[string]string
	// nodeLabels has, for each of the specs, what the operator's nodeSelector has added.
	nodeLabels []labels.Set
	// resourceVersion is the original's. It stands in for confidential content in the stamp.
	resourceVersion string
}

// Down translates an original, which it leaves alone. An error means that the object must not sync as it is.
func (t *Translator) Down(kind kinds.Kind, original *unstructured.Unstructured, accounts Accounts) (*Copy, error) {
	if kind.Role == kinds.Dependency && api.Reserved(original.GetName()) {
		return nil, ErrReserved
	}
	if t.IsNamespaceObject(original.GroupVersionKind().GroupKind(), original.GetName()) {
		return nil, ErrNameTaken
	}
	obj := content(original.Object)
	obj["metadata"] = t.metadata(kind, original)
	if err := refuse(kind, obj); err != nil {
		return nil, err
	}
	drop(kind, obj)
	if placement.Inherited(kind, obj) {
		for _, key := range append(api.LabelsAudience[:], api.LabelTarget) {
			delete(kind.Selector.Get(obj).(map[string]any), key)
		}
	}
	withholdAllocated(kind, obj, allocatedOf(original))
	if err := t.confine(kind, obj); err != nil {
		return nil, err
	}
	dnsRule := t.dnsRule(kind, obj)
	t.mapNamespaces(kind, obj)
	t.mapReferences(kind, obj, original.GetNamespace())
	if dnsRule != nil {
		kind.Egress.Visit(obj, func(spec map[string]any, key string) { spec[key] = append(spec[key].([]any), dnsRule) })
	}

	specs, err := podspec.Find(obj, kind.PodSpecs)
	if err != nil {
		return nil, err
	}
	c := &Copy{Object: &unstructured.Unstructured{Object: obj}, kind: kind, specs: specs, resourceVersion: original.GetResourceVersion()}
	c.dropSelectorLabels()
	c.stamp = Stamp{Version: version, DefaultOrigin: t.DefaultOrigin, Source: c.source(original)}
	if kind.KeepAddresses != nil {
		c.stamp.Version = guardedAddressesVersion
	}
	if err := t.rewrite(c, original, accounts); err != nil {
		return nil, err
	}
	if err := c.listNeeds(); err != nil {
		return nil, err
	}
	c.seal()
	c.selectNodes(t.Isolation.NodeSelector)
	c.recordShared()
	if generation := original.GetGeneration(); generation > 0 {
		c.annotate(api.AnnotationUpstreamGeneration, strconv.FormatInt(generation, 10))
	}
	if kind.RunOnce && !Finished(original) {
		c.Object.SetFinalizers([]string{api.Finalizer(t.Target)})
	}
	return c, nil
}

// Placed returns a ConfigMap or Secret with the target label that it may have only from its Namespace. Its copy
// then keeps the label, and stays when nothing names it.
func (t *Translator) Placed(original *unstructured.Unstructured) *unstructured.Unstructured {
	placed := original.DeepCopy()
	_ = unstructured.SetNestedField(placed.Object, t.Target, "metadata", "labels", api.LabelTarget) // Labels are a map.
	return placed
}

// WithReplicas returns an original that asks for one cluster's share.
func WithReplicas(original *unstructured.Unstructured, share int64) *unstructured.Unstructured {
	part := original.DeepCopy()
	_ = unstructured.SetNestedField(part.Object, share, "spec", "replicas") // It has some already.
	return part
}

// content returns a deep copy of all but the metadata and status.
func content(obj map[string]any) map[string]any {
	copied := make(map[string]any, len(obj))
	for key, value := range obj {
		if key != "metadata" && key != "status" {
			copied[key] = runtime.DeepCopyJSONValue(value)
		}
	}
	return copied
}

func refuse(kind kinds.Kind, obj map[string]any) error {
	for path, why := range kind.Refused {
		for _, value := range path.Values(obj) {
			if list, isList := value.([]any); value != false && (!isList || len(list) > 0) {
				return fmt.Errorf("%s is not allowed: %s", path, why)
			}
		}
	}
	return nil
}

func drop(kind kinds.Kind, obj map[string]any) {
	for _, d := range kind.Dropped {
		d.Path.Visit(obj, func(parent map[string]any, key string) {
			if d.When == nil || d.When(obj, parent) {
				delete(parent, key)
			}
		})
	}
}

func (c *Copy) listNeeds() error {
	for _, match := range c.specs {
		c.Needs = append(c.Needs, namedInside(match.Spec)...)
	}
	for _, ref := range namedOutside(c.kind, c.Object) {
		if api.Reserved(ref.Name) {
			return fmt.Errorf("%s is the agent's own: name another", ref.Name)
		}
		c.Needs = append(c.Needs, ref)
	}
	c.Tokens = slices.DeleteFunc(c.Tokens, func(token Token) bool {
		return !slices.Contains(c.Needs, podspec.Reference{Resource: kinds.Secrets, Name: token.SecretName()})
	})
	return nil
}
