package install

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// Upstream returns what an agent needs in a workspace besides its SyncTarget. The agent's tokens are bound to
// the Secret, which is empty.
func Upstream(needs rights.Needs) []Object {
	name := api.InstallName(needs.SyncTargetName)
	agent, meta := grantee{api.AgentsNamespace, needs.Account, name}, metav1.ObjectMeta{Namespace: api.AgentsNamespace, Name: needs.Account}
	objects := []Object{
		// The empty target keeps a default cluster from taking the namespace up.
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: api.AgentsNamespace, Labels: map[string]string{api.LabelTarget: ""}}},
		&corev1.ServiceAccount{ObjectMeta: meta},
		&corev1.Secret{ObjectMeta: meta},
	}
	rules := needs.Upstream()
	rules.Global = append(rules.Global, needs.Webhooks()...)
	objects = append(objects, agent.grant(name, rules, len(needs.Namespaces) > 0)...)
	for _, namespace := range needs.Namespaces {
		objects = append(objects, agent.grantIn(namespace, name))
	}
	role, binding := rights.Readers(needs.SyncTargetName)
	return append(objects, role, binding)
}
