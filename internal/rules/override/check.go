package override

import (
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	strict "sigs.k8s.io/json"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/rules/decode"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

var builtins = catalog.Builtin()

// builtin returns the kind of Kubernetes' own that a target stands for, if any.
func builtin(t api.OverrideTarget) (catalog.API, bool) {
	found, err := builtins.Resolve(t.Kind)
	return found, err == nil && found.Kind == t.Kind && (t.Group == "" || t.Group == found.Group)
}

// Check returns the first fault that an override has whatever the object and the cluster.
func (s Set) Check() error {
	for _, o := range s {
		if err := o.check(); err != nil {
			return fmt.Errorf("%s: %w", o.Place, err)
		}
	}
	return nil
}

// check applies the override to an empty object, in a cluster whose every label could be a quantity or a name.
func (o Override) check() error {
	if o.Target.Kind == "" {
		return errors.New("its target has no kind")
	} else if o.Target.Kind == "Namespace" && o.Target.Group == "" {
		return errors.New("an override cannot change a Namespace")
	}
	if _, err := metav1.LabelSelectorAsSelector(&o.Clusters); err != nil {
		return err
	}
	empty, kind := &unstructured.Unstructured{}, kinds.Kind{}
	empty.SetGroupVersionKind(schema.GroupVersionKind{Group: api.Group, Version: "any", Kind: o.Target.Kind})
	if own, isBuiltin := builtin(o.Target); isBuiltin {
		empty.SetGroupVersionKind(own.GroupVersion().WithKind(own.Kind))
		kind, _ = kinds.For(own.GroupResource(), nil) // Only settings can be wrong.
		kind.Surges = nil                             // That depends on the object.
	}
	patched, err := o.apply(kind, empty, func(name string) (string, error) {
		if _, err := (Cluster{}).variable(name); err != nil && !errors.Is(err, errNoLabel) {
			return "", err
		}
		return "1", nil
	})
	typed := catalog.NewTyped(empty.GroupVersionKind())
	if err != nil || typed == nil {
		return err
	}
	text, err := patched.MarshalJSON()
	if err != nil {
		return err
	}
	_, err = decode.With(text, func(text []byte) (struct{}, error) {
		unknown, err := strict.UnmarshalStrict(text, typed)
		return struct{}{}, errors.Join(append(unknown, err)...)
	})
	return err
}
