package webhook

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/report"
)

// fillStatus says how kcp calls the webhooks in the cluster, and tells a removal of what the agent has yet to take back.
func (c *Controllers) fillStatus(d *report.Draft) {
	gateway, served := c.Callbacks.Get(), c.Routes.Count()
	switch {
	case gateway.URL == "" && served == 0:
	case gateway.Connected:
		d.AddCondition(metav1.Condition{
			Type: api.ConditionWebhooks, Status: metav1.ConditionTrue, Reason: "Serving", Message: fmt.Sprintf("%d served through %s", served, gateway.URL),
		})
	default:
		d.AddCondition(metav1.Condition{
			Type: api.ConditionWebhooks, Status: metav1.ConditionFalse, Reason: "NoTunnel",
			Message: fmt.Sprintf("The agent has no tunnel to the gateway, so kcp cannot call the cluster's webhooks (%d).", served),
		})
	}
	if d.Target.Spec.Removing {
		d.Left.Add(c.written(), "a webhook's twin or a redirected CRD")
	}
}

// written counts the configurations that this target has written, and the CRDs that it has redirected.
func (c *Controllers) written() int {
	count := c.redirected()
	for _, configurations := range c.Configurations {
		for _, o := range configurations.All() {
			if target, _ := o.Mark(api.LabelTwin); target == c.target.Name {
				count++
			}
		}
	}
	return count
}
