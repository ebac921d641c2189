package show

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

func TestOutlineHasNothingOfTheMachine(t *testing.T) {
	const given = `
metadata:
  name: one
  labels: {kubernetes.io/hostname: one, topology.kubernetes.io/zone: a, node.kubernetes.io/instance-type: large, tenant: bank}
  annotations: {rack: "7"}
spec:
  podCIDR: 10.0.0.0/24
  providerID: cloud://one
  unschedulable: true
  taints: [{key: tenant, value: bank, effect: NoSchedule}, {key: node.kubernetes.io/unschedulable, effect: NoSchedule}]
status:
  addresses: [{type: InternalIP, address: 192.0.2.1}]
  capacity: {cpu: "4"}
  images: [{names: [bank/ledger]}]
  nodeInfo: {kernelVersion: "6.1"}
  conditions:
  - {type: DiskPressure, status: "False"}
  - {type: Ready, status: "True", reason: KubeletReady, message: all is well, lastHeartbeatTime: "2027-01-02T00:00:00Z", lastTransitionTime: "2027-01-01T00:00:00Z"}`
	const want = `apiVersion: v1
kind: Node
metadata:
  labels:
    kubernetes.io/hostname: one
    topology.kubernetes.io/zone: a
  name: one
spec:
  taints:
  - effect: NoSchedule
    key: node.kubernetes.io/unschedulable
  unschedulable: true
status:
  conditions:
  - lastTransitionTime: "2027-01-01T00:00:00Z"
    reason: KubeletReady
    status: "True"
    type: Ready
`
	var node corev1.Node
	if err := yaml.UnmarshalStrict([]byte(given), &node); err != nil {
		t.Fatal(err)
	}
	got, err := yaml.Marshal(outline(&node))
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		t.Errorf("got the error %v (-want +got):\n%s", err, diff)
	}
}
