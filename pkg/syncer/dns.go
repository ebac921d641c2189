package syncer

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// followNameServers watches the Services of the workspaces' name servers, which are installed beside the agent.
func (c *cluster) followNameServers(ctx context.Context) {
	retranslate := func() {
		for _, s := range c.allSessions() {
			s.enqueueObjects()
		}
	}
	c.nameServers = newSide(c.server, corev1.SchemeGroupVersion.WithResource(services), watch.Config{
		Selector: api.LabelDNS, Scopes: []watch.Scope{inNamespace(c.options.AgentNamespace)},
		Changed: func(before, after *watch.Object) {
			if before == nil || after == nil || before.UID != after.UID {
				retranslate()
			}
		},
		Listed: func(err error) {
			// An agent that may not look there was not installed with name servers.
			if (err == nil || apierrors.IsForbidden(err)) && !c.nameServersKnown.Swap(true) {
				retranslate()
			}
		},
	})
	c.nameServers.Start(ctx)
}

// translator returns the session's, with the name server as it is now.
func (s *session) translator() *translate.Translator {
	t := s.Translator
	t.DNS = translate.DNS{Namespace: s.options.AgentNamespace, Domain: s.options.ClusterDomain}
	if service := s.cluster.nameServers.Get(t.DNS.Namespace, api.DNSName(s.Origin)); service != nil && !s.Same {
		t.DNS.Address = field.Path("spec.clusterIP").Text(service.Decode().Object)
	}
	return &t
}
