package webhook

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"
)

func TestWhichPoliciesAreSkipped(t *testing.T) {
	exported := []schema.GroupResource{{Resource: "services"}, {Group: "apps", Resource: "deployments"}}
	const (
		all         = `[{apiGroups: ["*"], resources: ["*"], operations: ["*"]}]`
		deployments = `[{apiGroups: [apps], resources: [deployments], operations: [CREATE, UPDATE]}]`
		secrets     = `[{apiGroups: [""], resources: [secrets], operations: ["*"]}]`
	)
	for name, c := range map[string]struct{ policy, binding, want string }{
		"a kind from the export":         {policy: "resourceRules: " + deployments, want: "deployments.apps"},
		"a kind of the workspace's":      {policy: "resourceRules: " + secrets},
		"every kind":                     {policy: "resourceRules: " + all, want: "deployments.apps, services"},
		"a subresource":                  {policy: `resourceRules: [{apiGroups: [apps], resources: ["*/scale"], operations: [UPDATE]}]`, want: "deployments.apps"},
		"only connections":               {policy: `resourceRules: [{apiGroups: ["*"], resources: ["*/*"], operations: [CONNECT]}]`},
		"narrowed by the binding":        {policy: "resourceRules: " + all, binding: "resourceRules: " + secrets},
		"excluded by the binding":        {policy: "resourceRules: " + deployments, binding: "excludeResourceRules: " + deployments},
		"excluded by the policy":         {policy: "resourceRules: " + deployments + ", excludeResourceRules: " + all},
		"excluded, but for its deletion": {policy: "resourceRules: " + all, binding: "excludeResourceRules: " + deployments, want: "deployments.apps, services"},
		"only one object is excluded": {
			policy: "resourceRules: " + deployments, want: "deployments.apps",
			binding: `excludeResourceRules: [{apiGroups: [apps], resources: [deployments], operations: ["*"], resourceNames: [web]}]`,
		},
	} {
		var policy Policy
		var binding PolicyBinding
		if err := yaml.Unmarshal([]byte("{metadata: {name: rule}, spec: {matchConstraints: {"+c.policy+"}}}"), &policy); err != nil {
			t.Fatal(err)
		}
		if err := yaml.Unmarshal([]byte("{spec: {policyName: rule, matchResources: {"+c.binding+"}}}"), &binding); err != nil {
			t.Fatal(err)
		}
		if _, got, _ := strings.Cut(binding.Skipped(policy, exported), "export's workspace: "); got != c.want {
			t.Errorf("%s: it is skipped for %q, want %q", name, got, c.want)
		}
		if policy.Name = "another"; binding.Skipped(policy, exported) != "" {
			t.Errorf("%s: the binding answers for a policy that it does not name", name)
		}
	}
}
