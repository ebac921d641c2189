package syncer

import (
	"errors"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

const services = "services"

// watchWebhooks is a service to the user, so the lack of a permission for it is no fault.
func (s *session) watchWebhooks() {
	if s.narrowed() {
		return
	}
	s.upstream.webhooks = map[string]webhookWatch{}
	for kind, resource := range webhook.Resources {
		name := resource.GroupResource().String()
		s.upstream.webhooks[name] = webhookWatch{kind: kind, apiVersion: resource.GroupVersion().String(), side: newSide(s.server, resource, watch.Config{
			Changed: func(before, after *watch.Object) { s.queue.Add(key{resource: name, name: latest(before, after).Name}) },
		})}
	}
	for _, w := range s.upstream.webhooks {
		w.Start(s.ctx)
	}
}

type webhookWatch struct {
	side
	apiVersion, kind string
}

// checkWebhooks fails for as long as a configuration has a webhook that points at a Service of this cluster.
func (s *session) checkWebhooks(k key, configurations side) error {
	var needs []key
	var errs []error
	if o := configurations.Get("", k.name); o != nil {
		for _, call := range webhook.Calls(o.Decode()) {
			needs = append(needs, key{services, call.Namespace, call.Service})
			s.declare(k, needs)
			if r := s.resource(services); r != nil && call.Registered {
				if service := r.originals.Get(call.Namespace, call.Service); service != nil && s.holds(service) {
					errs = append(errs, blocked(reasonWebhook, "%w", call))
				}
			}
		}
	}
	s.declare(k, needs)
	return errors.Join(errs...)
}
