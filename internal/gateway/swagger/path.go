package swagger

import (
	"maps"
	"slices"

	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// pathV2 converts the operations of one path. From them clients learn which patches and options a kind takes.
func pathV2(p spec3.Path) spec.PathItem {
	return spec.PathItem{PathItemProps: spec.PathItemProps{
		Get: operationV2(p.Get), Put: operationV2(p.Put), Post: operationV2(p.Post), Delete: operationV2(p.Delete),
		Options: operationV2(p.Options), Head: operationV2(p.Head), Patch: operationV2(p.Patch),
		Parameters: parametersV2(p.Parameters),
	}}
}

func operationV2(o *spec3.Operation) *spec.Operation {
	if o == nil {
		return nil
	}
	converted := &spec.Operation{VendorExtensible: o.VendorExtensible, OperationProps: spec.OperationProps{
		ID: o.OperationId, Description: o.Description, Tags: o.Tags, Parameters: parametersV2(o.Parameters),
		Responses: &spec.Responses{ResponsesProps: spec.ResponsesProps{StatusCodeResponses: map[int]spec.Response{}}},
	}}
	if o.RequestBody != nil {
		body := spec.Parameter{ParamProps: spec.ParamProps{Name: "body", In: "body", Required: o.RequestBody.Required}}
		if converted.Consumes, body.Schema = contentV2(o.RequestBody.Content); body.Schema != nil {
			converted.Parameters = slices.Insert(converted.Parameters, 0, body)
		}
	}
	if o.Responses == nil {
		return converted
	}
	for code, response := range o.Responses.StatusCodeResponses {
		if response != nil {
			types, schema := contentV2(response.Content)
			converted.Produces = append(converted.Produces, types...)
			converted.Responses.StatusCodeResponses[code] = spec.Response{ResponseProps: spec.ResponseProps{Description: response.Description, Schema: schema}}
		}
	}
	slices.Sort(converted.Produces)
	converted.Produces = slices.Compact(converted.Produces)
	return converted
}

// contentV2 returns the media types of a body, and the schema that Kubernetes gives to all of them.
func contentV2(content map[string]*spec3.MediaType) (types []string, _ *spec.Schema) {
	types = slices.Sorted(maps.Keys(content))
	if len(types) == 0 || content[types[0]] == nil || content[types[0]].Schema == nil {
		return types, nil
	}
	return types, new(schemaV2(*content[types[0]].Schema))
}

// parametersV2 leaves the descriptions out. They are the same for every kind, and would be most of the document.
func parametersV2(parameters []*spec3.Parameter) (converted []spec.Parameter) {
	for _, p := range parameters {
		if p != nil && p.Schema != nil && len(p.Schema.Type) > 0 {
			converted = append(converted, spec.Parameter{
				ParamProps:        spec.ParamProps{Name: p.Name, In: p.In, Required: p.Required},
				SimpleSchema:      spec.SimpleSchema{Type: p.Schema.Type[0]},
				CommonValidations: spec.CommonValidations{UniqueItems: p.Schema.UniqueItems},
			})
		}
	}
	return converted
}
