package podspec

import (
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// rewriteDownwardEnv puts upstream's values in the variables that would show the cluster's.
func (r *rewriter) rewriteDownwardEnv(account string) {
	for _, container := range containers(r.spec) {
		for _, variable := range container.list("env") {
			shown := variable.child("valueFrom", "fieldRef").text("fieldPath")
			if value := r.upstreamValue(shown, account); value != "" && variable.text("value") == "" {
				variable.fields["value"] = escape(value)
				delete(variable.fields, "valueFrom")
			}
		}
	}
}

func (r *rewriter) upstreamValue(fieldPath, account string) string {
	switch fieldPath {
	case "metadata.namespace":
		return r.need("Namespace", r.Namespace)
	case "spec.serviceAccountName":
		return account
	case "metadata.uid":
		return r.UID
	}
	return ""
}

// setEnv puts Env first and then folds. A variable that the user also sets thus ends with the user's value,
// and until then refers to upstream, never to the kubelet's value for the cluster.
func (r *rewriter) setEnv(container *object) {
	env := newEnvironment(&r.inlineBudget)
	for _, variable := range r.injectedEnv(container) {
		env.define(variable, true)
	}
	for _, variable := range container.list("env") {
		env.define(variable, false)
	}
	if folded := env.fold(); len(folded) > 0 {
		container.fields["env"] = folded
	}
}

func (r *rewriter) injectedEnv(container *object) []*object {
	if r.ClusterIdentity {
		return nil
	}
	var variables []*object
	for i, variable := range r.Env {
		if variable.Name == kubeconfig.KubeconfigEnv().Name && !mountsIdentity(container) {
			continue
		}
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&variable)
		if err != nil {
			r.spec.fail("Injection.Env", "cannot be written as JSON: %v", err)
			continue
		}
		variables = append(variables, &object{fields: fields, parent: r.spec, key: "Injection.Env", index: i})
	}
	return variables
}
