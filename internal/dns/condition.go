package dns

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// explanations finish a sentence about the name server.
var explanations = map[State]string{
	Starting:      "is starting, and new workloads wait for it.",
	NeverAnswered: "has never answered, so Pods keep the cluster's DNS, where SERVICE.NAMESPACE does not resolve.",
	Answering:     "answers, and Pods use it.",
	Moving:        "is still the CoreDNS of an earlier release, which answers.",
	Down:          "does not answer, so the Pods that use it resolve no name.",
}

// conditionOf returns the SyncTarget's condition, which has no Reason where there is to be none. err is that of the last step.
func conditionOf(f facts, origin string, err error) metav1.Condition {
	state := f.state()
	condition := metav1.Condition{
		Type: api.ConditionNameServer, Status: metav1.ConditionFalse, Reason: string(state),
		Message: fmt.Sprintf("The name server %s %s", api.DNSName(origin), explanations[state]),
	}
	if state == Answering || state == Moving {
		condition.Status = metav1.ConditionTrue
	}
	switch {
	case err != nil:
		condition.Message += fmt.Sprintf(" The agent has failed at %v.", err)
	case f.deleted:
		condition.Message += " Its Service was deleted, and is to be made again with the same address."
	case f.pods != ready && state != Starting:
		condition.Message += fmt.Sprintf(" No Pod with the label %s=%s is ready: look at those in the agent's namespace.", api.LabelDNS, f.shared)
	case f.blocked != "":
		condition.Message += fmt.Sprintf(" The move to the shared name server waits for a NetworkPolicy that allows its port beside %s.", f.blocked)
	}
	return condition
}
