package config

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestIsolationSettingsSurviveEncodingAndTakeTheDefaults(t *testing.T) {
	written, err := loadText(t, header+`
workspaceDefaults:
  isolateNetwork: false
  hosts: ["*.example.com"]
  priorityClasses: [batch-*]
  nodeSelector: {pool: tenants, zone: a}
  quota: {pods: 50, cpu: 1.5, memory: 8Gi}
workspaces:
- {kubeconfig: /plain}
- {kubeconfig: /own, isolateNetwork: true, hosts: [], priorityClasses: [gold], nodeSelector: {zone: b}, quota: {pods: "5"}}
`)
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := written.Encode()
	if err != nil {
		t.Fatal(err)
	}
	o, err := loadText(t, string(encoded))
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []Isolation{{
		IsolateNetwork: new(false), Hosts: []string{"*.example.com"}, PriorityClasses: []string{"batch-*"},
		NodeSelector: map[string]string{"pool": "tenants", "zone": "a"}, Quota: map[string]Quantity{"pods": "50", "cpu": "1.5", "memory": "8Gi"},
	}, {
		IsolateNetwork: new(true), Hosts: []string{}, PriorityClasses: []string{"gold"},
		NodeSelector: map[string]string{"pool": "tenants", "zone": "b"}, Quota: map[string]Quantity{"pods": "5", "cpu": "1.5", "memory": "8Gi"},
	}} {
		if diff := cmp.Diff(want, o.WithDefaults(o.Workspaces[i]).Isolation); diff != "" {
			t.Errorf("%s (-want +got):\n%s", o.Workspaces[i], diff)
		}
	}
	if !Default().WithDefaults(Workspace{}).IsolatesNetwork() {
		t.Error("the network is not isolated by default")
	}
}

func TestMistakesInIsolationSettings(t *testing.T) {
	for setting, want := range map[string]string{
		`hosts: ["*", a.example.com]`:                      "",
		`hosts: [Shop.example.com]`:                        `c.yaml:3: hosts has "Shop.example.com", which is no hostname`,
		`hosts: ["https://example.com"]`:                   "no hostname",
		`hosts: ["a.*.com"]`:                               "no hostname",
		`hosts: [10.0.0.1]`:                                "no hostname",
		`priorityClasses: ["*", system-*]`:                 "",
		`priorityClasses: ["*-low"]`:                       "not the name of a PriorityClass",
		`priorityClasses: [""]`:                            "not the name of a PriorityClass",
		`nodeSelector: {pool: a b}`:                        "not a valid label",
		`quota: {requests.nvidia.com/gpu: 2, cpu: 500m}`:   "",
		`quota: {count/jobs.batch: 2, hugepages-2Mi: 1Gi}`: "",
		`quota: {request.cpu: 2}`:                          "did you mean requests.cpu?",
		`quota: {memory: 8GB}`:                             "no amount",
		`quota: {cpu: -1}`:                                 "no amount",
		`quota: {pods: 1.5}`:                               "use a whole number",
		`quota: {hard: {pods: 1}}`:                         "needs an amount",
	} {
		t.Run(setting, func(t *testing.T) {
			_, err := loadText(t, header+"workspaceDefaults: {"+setting+"}")
			checkError(t, err, want)
		})
	}
}
