// Package guard works around one fault of kcp 0.32. In a strategic merge patch, clients send only the entries of a keyed
// list that have changed. For a kind that a CRD serves, kcp takes those entries for the whole list, and so
// `kubectl set image` would drop every other container. The workaround has three parts:
//
//   - Strip leaves such lists out of a published schema. kcp still stores them, but refuses a patch that reaches into one.
//   - TypePolicy makes an admission policy that checks the types in those lists, since the schema no longer does.
//   - MergePatch lets the gateway merge such a patch in kcp's place.
//
// Every new CRD is guarded, whatever the version of kcp, so the tests take the same paths as users do. Where Models shows that
// kcp merges lists, as 0.26 does, two kinds of schema keep theirs: an export's, and a CRD that an earlier release has published.
//
// Once all supported versions of kcp merge lists, delete this package, publisher/guard.go, gateway/merge.go and the lines that
// then no longer compile. Package crds gives each published schema its lists back when a Definition is not Guarded.
package guard

import (
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Advice tells users, in the SyncTarget's status, what the guard means for them. It is short, since each heartbeat repeats it for each resource.
const Advice = "Edit lists through the gateway, or with kubectl apply --server-side."

type props = apiextensionsv1.JSONSchemaProps

// Strip takes each field that needs a patch strategy out of an object's schema, and has the object keep the field's value
// all the same. It does not look into the lists that remain, because clients replace those whole.
func Strip(object *apiextensionsv1.JSONSchemaProps) {
	for name, field := range object.Properties {
		if needsStrategy(field) {
			delete(object.Properties, name)
			object.XPreserveUnknownFields = new(true)
		} else {
			Strip(&field)
			object.Properties[name] = field
		}
	}
}

func needsStrategy(field props) bool { return field.XListType != nil || field.XMapType != nil }

// guardedField is a field that Strip takes out, with the schema that it had.
type guardedField struct {
	path   []string
	schema props
}

func guardedFields(object props, within []string) (fields []guardedField) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := guardedField{append(slices.Clip(within), name), object.Properties[name]}
		if needsStrategy(field.schema) {
			fields = append(fields, field)
		} else {
			fields = append(fields, guardedFields(field.schema, field.path)...)
		}
	}
	return fields
}
