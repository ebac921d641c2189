package harness

import (
	"encoding/base64"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/yaml"
)

// Object is an object as a server returned it.
type Object struct{ *unstructured.Unstructured }

// Field returns what kubectl's -o jsonpath={PATH} prints: nothing for a missing field, JSON for a list or a map,
// and spaces between several matches. It panics on a malformed path.
func (o Object) Field(path string) string {
	query := jsonpath.New(path).AllowMissingKeys(true)
	if err := query.Parse("{" + path + "}"); err != nil {
		panic(fmt.Sprintf("path %s: %v", path, err))
	}
	var out strings.Builder
	if err := query.Execute(&out, o.Object); err != nil {
		return "<" + err.Error() + ">"
	}
	return out.String()
}

// SecretData returns one decoded value of a Secret, or nothing.
func (o Object) SecretData(key string) string {
	encoded, _, _ := unstructured.NestedString(o.Object, "data", key)
	decoded, _ := base64.StdEncoding.DecodeString(encoded)
	return string(decoded)
}

// String returns the object as YAML, without its managed fields.
func (o Object) String() string {
	short := o.DeepCopy()
	short.SetManagedFields(nil)
	text, err := yaml.Marshal(short.Object)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// A Check says what is wrong with an object, or returns nil.
type Check func(Object) error

// Field checks the value at a path; see Object.Field. An empty value checks that the field is absent.
func Field(path, want string) Check {
	return func(o Object) error {
		if got := o.Field(path); got != want {
			return fmt.Errorf("%s is %q, want %q", path, got, want)
		}
		return nil
	}
}

// Contains checks that the value at a path includes a text.
func Contains(path, text string) Check {
	return func(o Object) error {
		if got := o.Field(path); !strings.Contains(got, text) {
			return fmt.Errorf("%s is %q, want it to contain %q", path, got, text)
		}
		return nil
	}
}

// Condition checks the status of one of status.conditions.
func Condition(conditionType, status string) Check {
	return Field(fmt.Sprintf(".status.conditions[?(@.type==%q)].status", conditionType), status)
}

// ResourceReady checks the Ready condition of one resource, such as "deployments.apps", on a SyncTarget.
func ResourceReady(resource, status string) Check {
	return Field(fmt.Sprintf(`.status.resources[?(@.name==%q)].conditions[?(@.type=="Ready")].status`, resource), status)
}

// Replaces checks that the object is not the given one, although it may have its name.
func Replaces(old Object) Check {
	return func(o Object) error {
		if o.GetUID() == old.GetUID() {
			return fmt.Errorf("it still has the UID %s", o.GetUID())
		}
		return nil
	}
}
