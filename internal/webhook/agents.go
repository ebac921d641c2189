package webhook

import (
	"context"
	"fmt"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/identity"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// agents finds out who they are. It is for one worker.
type agents struct {
	accounts apply.Client
	self     string
}

func (a *agents) get(ctx context.Context) (found webhook.Agents, err error) {
	// Asking the server is a write, which a hook that has no twin yet could refuse.
	if claims, err := identity.Parse(a.accounts.Server.Token()); err == nil && claims.Kubernetes.Account.Name != "" {
		a.self = userOf(claims.Kubernetes.Namespace, claims.Kubernetes.Account.Name)
	}
	if a.self == "" {
		if a.self, err = a.accounts.Server.User(ctx); err != nil {
			return found, err
		}
	}
	found.Self = a.self
	for _, o := range a.accounts.In(api.AgentsNamespace) {
		if api.Reserved(o.Name) && o.Text(fmt.Sprintf("metadata.ownerReferences.#(kind==%q).uid", api.SyncTargetKind)) != "" {
			found.Registered = append(found.Registered, userOf(o.Namespace, o.Name))
		}
	}
	return found, a.accounts.Listed(api.AgentsNamespace)
}

func userOf(namespace, account string) string {
	return "system:serviceaccount:" + namespace + ":" + account
}
