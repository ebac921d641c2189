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
	"github.com/kcp-syncer/syncer/internal/command/manifest"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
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

type resources map[schema.GroupKind]resource

// newResources describes each kind of the input. The results are notes on names that match nothing.
func newResources(options config.Options, documents []manifest.Document) (resources, []*Result, error) {
	var apis []catalog.API
	annotations := map[schema.GroupResource][]string{}
	for _, d := range documents {
		if d.Object != nil && d.Object.GroupVersionKind().GroupKind() == crdKind {
			defined := definedBy(d.Object)
			apis = append(apis, defined...)
			if paths := d.Object.GetAnnotations()[api.AnnotationPodSpecPaths]; paths != "" && len(defined) > 0 {
				annotations[defined[0].GroupResource()] = []string{paths}
			}
		}
	}
	used := usedIn(documents, apis)
	served := catalog.Builtin().With(slices.Concat(apis, used)...)
	listed, notes, err := resolve(served, options)

	known := resources{}
	for _, a := range used {
		name := a.GroupResource()
		r := resource{name: name.String(), clusterScoped: !a.Namespaced}
		_, r.listed = listed[name]
		r.Kind, r.err = kinds.For(name, listed[name], annotations[name]...)
		if found, err := served.Resolve(a.Resource + "." + a.Group); err == nil && found.Kind != a.Kind {
			r.err = fmt.Errorf("write its kind as %s", found.Kind)
		}
		known[schema.GroupKind{Group: a.Group, Kind: a.Kind}] = r
	}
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

// usedIn returns the API of each kind and version in the input. Without a CRD, the plural is the usual one.
func usedIn(documents []manifest.Document, defined []catalog.API) []catalog.API {
	var apis []catalog.API
	seen := map[schema.GroupVersionKind]bool{}
	for _, d := range documents {
		if d.Object == nil || seen[d.Object.GroupVersionKind()] {
			continue
		}
		gvk := d.Object.GroupVersionKind()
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

// resolve returns the resources that the options list, each with its settings.
func resolve(served *catalog.Catalog, options config.Options) (map[schema.GroupResource][]config.Kind, []*Result, error) {
	var entries []config.Kind
	for _, name := range options.Resources {
		entries = append(entries, config.Kind{Resource: name})
	}
	var notes []*Result
	listed := map[schema.GroupResource][]config.Kind{}
	for _, entry := range append(entries, options.Kinds...) {
		switch found, err := served.Resolve(entry.Resource); {
		case errors.Is(err, catalog.ErrUnknown):
			notes = append(notes, &Result{
				Place: fmt.Sprintf("resource %q", entry.Resource),
				Note:  "nothing in the input has that name: if something should, check the spelling or add its CRD",
			})
		case err != nil:
			return nil, nil, err
		case !found.Namespaced:
			return nil, nil, fmt.Errorf("resource %s is cluster-scoped, and only namespaced resources sync: take it off the list", entry.Resource)
		default:
			listed[found.GroupResource()] = append(listed[found.GroupResource()], entry)
		}
	}
	return listed, notes, nil
}
