package webhook

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

var clientConfigField = fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "conversion", "webhook", "clientConfig"))

// disown returns the patch after which no field manager owns the CRD's clientConfig, or nil if none does. What a
// manager wrote there is not what is stored, so another's server-side apply of the same value would conflict with it.
func (crd *CRD) disown() []Operation {
	var entries []metav1.ManagedFieldsEntry
	changed := false
	for _, entry := range crd.Metadata.ManagedFields {
		owned := &fieldpath.Set{}
		if entry.FieldsV1 == nil || owned.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
			return nil
		}
		rest := owned.RecursiveDifference(clientConfigField)
		changed = changed || !rest.Equals(owned)
		if !rest.Empty() {
			raw, _ := rest.ToJSON() // It was read from JSON.
			entry.FieldsV1 = metav1.NewFieldsV1(string(raw))
			entries = append(entries, entry)
		}
	}
	if !changed {
		return nil
	}
	return []Operation{{"add", "/metadata/managedFields", entries}}
}
