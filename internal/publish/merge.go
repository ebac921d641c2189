package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
)

// maxSelectableFields is the server's limit for one version.
const maxSelectableFields = 8

// mergeCRD makes a CRD include def, and returns its metadata. Other clusters' agents may be doing the same.
func (s server) mergeCRD(ctx context.Context, name string, def definition, guarded bool) (*metav1.ObjectMeta, error) {
	var result *metav1.ObjectMeta
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err := retry.OnError(retry.DefaultBackoff, raced, func() error {
		current, err := s.readCRD(ctx, name)
		if err != nil {
			return err
		}
		next, err := merged(name, current, def, guarded)
		if err != nil {
			return err
		}
		if next == nil {
			result = current.ObjectMeta.DeepCopy()
			return nil
		}
		result, err = s.writeCRD(ctx, next)
		if apierrors.IsInvalid(err) && current != nil {
			// Against a wider schema, a CEL rule may no longer compile or fit the cost budget.
			dropRules(&next.Spec)
			result, err = s.writeCRD(ctx, next)
		}
		return err
	})
	return result, err
}

// merged returns the CRD to write in place of current, which may be nil. It returns nil if none is needed.
func merged(name string, current *apiextensionsv1.CustomResourceDefinition, def definition, guarded bool) (*apiextensionsv1.CustomResourceDefinition, error) {
	var wanted crdSpec
	if err := json.Unmarshal(def.spec, &wanted); err != nil {
		return nil, fmt.Errorf("decoding the definition of %s: %w", name, err)
	}
	next := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       wanted,
	}
	var was mark
	if current != nil {
		if was = markOf(&current.ObjectMeta); was.from == "" {
			return nil, nil
		}
		next = current.DeepCopy()
		union{builtin: def.from == fromOpenAPI}.spec(&next.Spec, wanted)
	}
	if guarded {
		for _, v := range next.Spec.Versions {
			guard(v.Schema.OpenAPIV3Schema)
		}
	}
	if current != nil && was.guarded == guarded && same(current.Spec, next.Spec) {
		return nil, nil
	}
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, api.AnnotationPublished, was.with(def, guarded).String())
	if def.approval != "" && !metav1.HasAnnotation(next.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation) {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation, def.approval)
	}
	return next, nil
}

// spec widens into so that it includes from. The storage version never changes, and no version goes.
func (u union) spec(into *crdSpec, from crdSpec) {
	into.Names.ShortNames = appendMissing(into.Names.ShortNames, from.Names.ShortNames)
	into.Names.Categories = appendMissing(into.Names.Categories, from.Names.Categories)
	for _, v := range from.Versions {
		if i := indexOfVersion(into, v.Name); i >= 0 {
			u.version(&into.Versions[i], v)
		} else {
			v.Storage = false
			into.Versions = append(into.Versions, *v.DeepCopy())
		}
	}
	// Objects are pruned by the schema of the storage version, in whichever version they are written.
	if stored := storageVersion(into); stored.Name != storageVersion(&from).Name {
		u.schema(stored, *storageVersion(&from))
	}
}

func (u union) version(into *crdVersion, from crdVersion) {
	into.Served = into.Served || from.Served
	u.schema(into, from)
	if into.Subresources == nil {
		into.Subresources = from.Subresources
	} else if from.Subresources != nil {
		into.Subresources.Status = either(into.Subresources.Status, from.Subresources.Status)
		into.Subresources.Scale = either(into.Subresources.Scale, from.Subresources.Scale)
	}
	for _, column := range from.AdditionalPrinterColumns {
		named := func(c apiextensionsv1.CustomResourceColumnDefinition) bool { return c.Name == column.Name }
		if !slices.ContainsFunc(into.AdditionalPrinterColumns, named) {
			into.AdditionalPrinterColumns = append(into.AdditionalPrinterColumns, column)
		}
	}
	selectable := appendMissing(into.SelectableFields, from.SelectableFields)
	into.SelectableFields = selectable[:min(len(selectable), maxSelectableFields)]
}

func (u union) schema(into *crdVersion, from crdVersion) {
	*into.Schema.OpenAPIV3Schema = u.of(*into.Schema.OpenAPIV3Schema, *from.Schema.OpenAPIV3Schema.DeepCopy())
}

func indexOfVersion(spec *crdSpec, name string) int {
	return slices.IndexFunc(spec.Versions, func(v crdVersion) bool { return v.Name == name })
}

func dropRules(spec *crdSpec) {
	for _, v := range spec.Versions {
		walk(v.Schema.OpenAPIV3Schema, func(s *props) { s.XValidations = nil })
	}
}
