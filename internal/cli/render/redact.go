package render

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const redacted = "REDACTED"

func isSecret(obj *unstructured.Unstructured) bool {
	return obj.GroupVersionKind().Group == "" && strings.EqualFold(obj.GetKind(), "Secret")
}

// redact runs before the translation, so that no digest is of the real values. It takes in annotations,
// where tools keep the manifest or its hash, and unknown fields, which may be a misspelt stringData.
func redact(secret *unstructured.Unstructured) {
	for name := range secret.Object {
		switch name {
		case "apiVersion", "kind", "type", "immutable":
		case "metadata":
			metadata, _ := secret.Object[name].(map[string]any)
			redactField(metadata, "annotations")
		default:
			redactField(secret.Object, name)
		}
	}
}

func redactField(parent map[string]any, name string) {
	switch value := parent[name].(type) {
	case nil:
	case map[string]any:
		for key := range value {
			value[key] = redacted
		}
	default:
		parent[name] = redacted
	}
}
