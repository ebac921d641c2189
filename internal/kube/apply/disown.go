package apply

import (
	"context"
	"encoding/json"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Disown takes a field, with all below it, out of what the caller's plain writes own in an object's managedFields.
func (c Client) Disown(ctx context.Context, o *Object, field fieldpath.Path) (*Object, error) {
	text, err := c.ManagedFields(ctx, o)
	if err != nil || len(text) == 0 {
		return o, err
	}
	var before, after []metav1.ManagedFieldsEntry
	if err := json.Unmarshal(text, &before); err != nil {
		return nil, err
	}
	for _, entry := range before {
		owned := &fieldpath.Set{}
		if entry.Manager == c.endpoint.Marks.FieldManager && entry.Operation == metav1.ManagedFieldsOperationUpdate && owned.FromJSON(entry.FieldsV1.GetRawReader()) == nil {
			raw, _ := owned.RecursiveDifference(fieldpath.NewSet(field)).ToJSON() // It was read from JSON.
			entry.FieldsV1 = metav1.NewFieldsV1(string(raw))
		}
		after = append(after, entry)
	}
	if reflect.DeepEqual(before, after) {
		return o, nil
	}
	return c.SetMetadata(ctx, o.Object, "managedFields", after)
}
