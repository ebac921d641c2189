package render

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/input/manifest"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

var crdKind = apiextensionsv1.Kind("CustomResourceDefinition")

// clusterScoped lists the kinds of that scope that manifests commonly hold with no CRD.
var clusterScoped = strings.Fields(`Namespace Node PersistentVolume CustomResourceDefinition.apiextensions.k8s.io
	ClusterRole.rbac.authorization.k8s.io ClusterRoleBinding.rbac.authorization.k8s.io APIService.apiregistration.k8s.io
	StorageClass.storage.k8s.io CSIDriver.storage.k8s.io PriorityClass.scheduling.k8s.io RuntimeClass.node.k8s.io
	IngressClass.networking.k8s.io SyncTarget.` + api.Group + `
	MutatingWebhookConfiguration.admissionregistration.k8s.io ValidatingWebhookConfiguration.admissionregistration.k8s.io
	ValidatingAdmissionPolicy.admissionregistration.k8s.io ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io`)

// resource is what the agent would know of one kind.
type resource struct {
	kinds.Kind
	name                  string
	listed, clusterScoped bool
	err                   error // why none of its objects can be translated
}

// knownKinds has each kind of the input.
type knownKinds map[schema.GroupKind]resource

// describeKinds also checks the settings' names and the operator's objects. The results are notes on names that
// match nothing.
func describeKinds(options config.Options, operators []*unstructured.Unstructured, documents []manifest.Document) (knownKinds, []*Result, error) {
	var defined []catalog.API
	var objects []*unstructured.Unstructured
	annotations := map[schema.GroupResource][]string{}
	for _, d := range documents {
		if d.Object == nil {
			continue
		}
		objects = append(objects, d.Object)
		if d.Object.GroupVersionKind().GroupKind() == crdKind {
			apis := definedBy(d.Object)
			defined = append(defined, apis...)
			if paths := d.Object.GetAnnotations()[api.AnnotationPodSpecPaths]; paths != "" && len(apis) > 0 {
				annotations[apis[0].GroupResource()] = []string{paths}
			}
		}
	}
	used := usedBy(append(objects, operators...), defined)
	served := catalog.Builtin().With(slices.Concat(defined, used)...)
	for _, object := range operators {
		if _, err := resources.Of(served.Resolve, object); err != nil {
			return nil, nil, fmt.Errorf("the objects in the workspace's settings: %w", err)
		}
	}
	set := resources.Resolve(served.Resolve, options)

	known := knownKinds{}
	for _, a := range used {
		name := a.GroupResource()
		named, _ := set.Get(name.String())
		r := resource{name: name.String(), listed: named.Synced, clusterScoped: !a.Namespaced}
		r.Kind, r.err = kinds.For(name, named.Settings, annotations[name]...)
		if found, err := served.Resolve(a.Resource + "." + a.Group); err == nil && found.Kind != a.Kind {
			r.err = fmt.Errorf("write its kind as %s", found.Kind)
		}
		known[schema.GroupKind{Group: a.Group, Kind: a.Kind}] = r
	}
	notes, err := unknownNames(set)
	return known, notes, err
}

func definedBy(crd *unstructured.Unstructured) []catalog.API {
	text := func(path field.Path) string { return path.Text(crd.Object) }
	short, _, _ := unstructured.NestedStringSlice(crd.Object, "spec", "names", "shortNames")
	var apis []catalog.API
	for _, version := range field.Path("spec.versions").Maps(crd.Object) {
		apis = append(apis, catalog.API{
			GroupVersionResource: schema.GroupVersionResource{
				Group: text("spec.group"), Version: field.Path("name").Text(version), Resource: text("spec.names.plural"),
			},
			Kind: text("spec.names.kind"), Singular: text("spec.names.singular"), ShortNames: short,
			Namespaced: text("spec.scope") != string(apiextensionsv1.ClusterScoped),
		})
	}
	return apis
}

// usedBy returns the API of each kind and version. Without a CRD, the plural is the usual one.
func usedBy(objects []*unstructured.Unstructured, defined []catalog.API) []catalog.API {
	var apis []catalog.API
	seen := map[schema.GroupVersionKind]bool{}
	for _, object := range objects {
		gvk := object.GroupVersionKind()
		if seen[gvk] {
			continue
		}
		seen[gvk] = true
		if i := slices.IndexFunc(defined, func(a catalog.API) bool { return a.Group == gvk.Group && a.Kind == gvk.Kind }); i >= 0 {
			apis = append(apis, defined[i])
			continue
		}
		plural, _ := meta.UnsafeGuessKindToResource(gvk)
		apis = append(apis, catalog.API{
			GroupVersionResource: plural, Kind: gvk.Kind, Namespaced: !slices.Contains(clusterScoped, gvk.GroupKind().String()),
		})
	}
	return apis
}

// unknownNames only notes a name that matches nothing, since the cluster may have it.
func unknownNames(set resources.Set) ([]*Result, error) {
	var notes []*Result
	for _, r := range set.All {
		switch {
		case !r.Synced || r.Err == nil:
		case errors.Is(r.Err, catalog.ErrUnknown):
			notes = append(notes, &Result{
				Place: fmt.Sprintf("resource %q", r.Name),
				Note:  "nothing in the input has that name: if something should, check the spelling or add its CRD",
			})
		default:
			return nil, r.Err
		}
	}
	return notes, nil
}
