package dns

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/plan"
)

// nameServerStates finish a sentence about the name server.
var nameServerStates = map[plan.NameServerState]string{
	plan.NameServerStarting:      "is starting, and new workloads wait for it.",
	plan.NameServerNeverAnswered: "has no ready Pod, so Pods keep the cluster's DNS, where SERVICE.NAMESPACE does not resolve. Look at the Pods that it selects, in the agent's namespace.",
	plan.NameServerAnswering:     "answers, and Pods use it.",
	plan.NameServerDown:          "has no ready Pod, so the Pods that use it resolve no name. Look at the Pods that it selects, in the agent's namespace.",
	plan.NameServerPortTaken:     "has the port of another workspace, so Pods get the cluster's DNS. Give its Service another targetPort, or in the chart another dnsPort.",
	plan.NameServerPortsDiffer:   "answers over UDP only. Give both ports of its Service the same targetPort: client-side apply and Helm 3 change only the first.",
	plan.NameServerUnchecked:     "is taken to answer, since the agent may not list and watch the Pods in its own namespace.",
}

func (c *Controller) fillStatus(d *report.Draft) {
	state := c.State()
	if state == plan.NoNameServer {
		d.NameServerPort = d.Target.Status.NameServerPort // It may not have been looked at yet.
		return
	}
	d.NameServerPort = c.SharedPort()
	condition := metav1.Condition{
		Type: api.ConditionNameServer, Status: metav1.ConditionFalse, Reason: string(state),
		Message: fmt.Sprintf("The name server %s %s", api.DNSName(c.translator.Origin), nameServerStates[state]),
	}
	if state == plan.NameServerAnswering || state == plan.NameServerUnchecked {
		condition.Status = metav1.ConditionTrue
	}
	d.AddCondition(condition)
}
