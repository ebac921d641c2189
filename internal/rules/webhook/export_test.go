package webhook

import (
	"strings"
	"testing"

	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestHooksOnBoundKindsAreNamed(t *testing.T) {
	bound := []schema.GroupResource{{Resource: "services"}, {Group: "apps", Resource: "deployments"}}
	for rule, want := range map[[2]string]string{
		{"apps", "deployments"}:       "deployments.apps",
		{"apps", "deployments/scale"}: "deployments.apps",
		{"*", "*"}:                    "deployments.apps, services",
		{"", "*/*"}:                   "services",
		{"", "pods"}:                  "",
		{"example.com", "services"}:   "",
	} {
		c := &Configuration{Webhooks: []Hook{{Name: "policy", Rules: []admissionv1.RuleWithOperations{
			{Rule: admissionv1.Rule{APIGroups: rule[:1], Resources: rule[1:]}},
		}}}}
		if _, got, _ := strings.Cut(Skipped(c, bound), "policy is not called for "); got != want {
			t.Errorf("%q misses %q, want %q", rule, got, want)
		}
	}
}

func TestAnEditCannotNameAnotherWorkspace(t *testing.T) {
	in := func(name string) string { return `{"metadata": {"annotations": {"kcp.io/cluster": "` + name + `"}}}` }
	for objects, want := range map[[2]string]string{{"", in("own")}: "own", {"null", in("own")}: "own", {in("own"), in("other")}: "own", {"", ""}: ""} {
		var request reviewv1.AdmissionRequest
		request.OldObject.Raw, request.Object.Raw = []byte(objects[0]), []byte(objects[1])
		if got := WorkspaceOf(&request); got.String() != want {
			t.Errorf("%q is in %q, want %q", objects, got, want)
		}
	}
}
