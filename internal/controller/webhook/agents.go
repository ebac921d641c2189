package webhook

import (
	"context"
	"fmt"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

// agents finds out who they are. It is for one worker.
type agents struct {
	accounts apply.Client
	self     string
}

func (a *agents) get(ctx context.Context) (found webhook.Agents, err error) {
	if a.self == "" {
		if a.self, err = a.accounts.Server.User(ctx); err != nil {
			return found, err
		}
	}
	found.Self = a.self
	for _, o := range a.accounts.In(api.AgentsNamespace) {
		if api.Reserved(o.Name) && o.Text(fmt.Sprintf("metadata.ownerReferences.#(kind==%q).uid", api.SyncTargetKind)) != "" {
			found.Registered = append(found.Registered, "system:serviceaccount:"+o.Namespace+":"+o.Name)
		}
	}
	return found, a.accounts.Listed(api.AgentsNamespace)
}
