package show

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// placeLabels say where a Node is, and what it can run.
var placeLabels = []string{
	corev1.LabelHostname, corev1.LabelOSStable, corev1.LabelArchStable,
	corev1.LabelTopologyRegion, corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelFailureDomainBetaZone,
}

// leavingTaints tell a controller to move its Pods away. The node autoscalers use theirs in place of a cordon.
var leavingTaints = []string{
	corev1.TaintNodeUnschedulable, corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable, corev1.TaintNodeOutOfService,
	"ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted", "karpenter.sh/disruption",
}

// outline returns what controllers need of a Node. It has nothing of the machine, and nothing that a heartbeat changes.
func outline(node *corev1.Node) *corev1ac.NodeApplyConfiguration {
	shown := corev1ac.Node(node.Name).WithSpec(corev1ac.NodeSpec().WithUnschedulable(node.Spec.Unschedulable))
	for _, key := range placeLabels {
		if value, set := node.Labels[key]; set {
			shown.WithLabels(map[string]string{key: value})
		}
	}
	for _, taint := range node.Spec.Taints {
		if slices.Contains(leavingTaints, taint.Key) {
			kept := corev1ac.Taint().WithKey(taint.Key).WithEffect(taint.Effect)
			kept.TimeAdded = taint.TimeAdded
			shown.Spec.WithTaints(kept)
		}
	}
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			ready := corev1ac.NodeCondition().WithType(c.Type).WithStatus(c.Status).WithReason(c.Reason).WithLastTransitionTime(c.LastTransitionTime)
			shown.WithStatus(corev1ac.NodeStatus().WithConditions(ready))
		}
	}
	return shown
}

// noteOutline returns one note, with a Node's outline in JSON.
func noteOutline(o *watch.Object) []string {
	var node corev1.Node
	_ = o.Into(&node)                       // The cluster has validated it.
	text, _ := json.Marshal(outline(&node)) // It has only strings, booleans and times.
	return []string{string(text)}
}
