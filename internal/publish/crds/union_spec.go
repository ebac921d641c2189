package crds

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// maxSelectableFields is the server's limit for one version.
const maxSelectableFields = 8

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
	into.AdditionalPrinterColumns = joinColumns(into.AdditionalPrinterColumns, from.AdditionalPrinterColumns)
	fields := slices.DeleteFunc(appendMissing(into.SelectableFields, from.SelectableFields),
		func(f apiextensionsv1.SelectableField) bool {
			return !selectable(into.Schema.OpenAPIV3Schema, f.JSONPath)
		})
	into.SelectableFields = fields[:min(len(fields), maxSelectableFields)]
}

// joinColumns adds those that are missing. A list that has all the others and more is from a later release, and so
// also gives their order and priorities.
func joinColumns(have, more []apiextensionsv1.CustomResourceColumnDefinition) []apiextensionsv1.CustomResourceColumnDefinition {
	all := slices.Clone(have)
	for _, column := range more {
		if !slices.ContainsFunc(all, func(c apiextensionsv1.CustomResourceColumnDefinition) bool { return c.Name == column.Name }) {
			all = append(all, column)
		}
	}
	if len(all) > len(have) && len(all) == len(more) {
		return slices.Clone(more)
	}
	return all
}

func (u union) schema(into *crdVersion, from crdVersion) {
	root := u.of(*into.Schema.OpenAPIV3Schema, *from.Schema.OpenAPIV3Schema.DeepCopy())
	if metadata, ok := root.Properties["metadata"]; ok {
		metadata.XPreserveUnknownFields = nil // The server forbids it here, and knows these fields itself.
		root.Properties["metadata"] = metadata
	}
	into.Schema.OpenAPIV3Schema = &root
}

func indexOfVersion(spec *crdSpec, name string) int {
	return slices.IndexFunc(spec.Versions, func(v crdVersion) bool { return v.Name == name })
}
