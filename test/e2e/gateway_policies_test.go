package e2e

import (
	"fmt"

	"github.com/kcp-syncer/syncer/test/harness"
)

// policyOnBoundKindIsRefused needs a workspace whose Deployments come from an export.
func policyOnBoundKindIsRefused(s scenario, gateway *harness.Gateway) {
	direct, through := s.env.Up, s.env.Connect(gateway.Through(s.up.Access))
	policy := func(group, resource string) string {
		return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: names}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [%q], apiVersions: [v1], resources: [%s], operations: [CREATE]}]},
  validations: [{expression: "object.metadata.name != 'banned'", message: that name is banned}]}}`, group, resource)
	}
	const binding = `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: everywhere},
  spec: {policyName: names, validationActions: [Deny]}}`
	const refusal = "the binding everywhere cannot apply the policy names"

	through.Apply(policy("apps", "deployments"))
	harness.Refused(s.T, "a binding", through.TryApply(binding), refusal)
	harness.Equal(s.T, "what is stored of it", direct.Kubectl("get", "validatingadmissionpolicybinding/everywhere", "--ignore-not-found"), "")

	through.Apply(policy("", "configmaps"))
	through.Apply(binding)
	s.up.AwaitRefusal("that name is banned", "create", "configmap", "banned", "--dry-run=server")
	_, err := through.TryKubectl("patch", "validatingadmissionpolicy/names", "--type=json", "-p",
		`[{"op": "add", "path": "/spec/matchConstraints/resourceRules/0/resources/-", "value": "services"}]`)
	harness.Refused(s.T, "a wider policy", err, refusal)

	direct.Apply(policy("apps", "deployments"))
	direct.AwaitWarning("validatingadmissionpolicybinding/everywhere", refusal)
}
