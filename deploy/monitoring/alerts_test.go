// Package monitoring tests the alert rules.
package monitoring

import (
	"os"
	"os/exec"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/test/lab"
)

func TestAlertsUnderPromtool(t *testing.T) {
	promtool, err := lab.Promtool()
	if err != nil {
		t.Fatal(err)
	}
	// Reading the files here tells go test's cache that the result depends on them.
	read(t, "alerts.yaml", new(any))
	read(t, "alerts_test.yaml", new(any))
	if out, err := exec.CommandContext(t.Context(), promtool, "test", "rules", "alerts_test.yaml").CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, out)
	}
}

func TestEachAlertHasACaseThatFiresAndOneThatDoesNot(t *testing.T) {
	var rules struct {
		Groups []struct{ Rules []struct{ Alert string } }
	}
	var cases struct {
		Tests []struct {
			Checks []struct {
				Alertname string
				Expected  []any `json:"exp_alerts"`
			} `json:"alert_rule_test"`
		}
	}
	read(t, "alerts.yaml", &rules)
	read(t, "alerts_test.yaml", &cases)
	fires, rests := map[string]bool{}, map[string]bool{}
	for _, test := range cases.Tests {
		for _, check := range test.Checks {
			if len(check.Expected) > 0 {
				fires[check.Alertname] = true
			} else {
				rests[check.Alertname] = true
			}
		}
	}
	alerts := 0
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			if alerts++; !fires[rule.Alert] || !rests[rule.Alert] {
				t.Errorf("%s needs a case that fires, and one that does not", rule.Alert)
			}
		}
	}
	if alerts == 0 || len(fires) != alerts || len(rests) != alerts {
		t.Errorf("there are %d alerts, but the cases have %d that fire and %d that do not", alerts, len(fires), len(rests))
	}
}

func read(t *testing.T, path string, into any) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err == nil {
		err = yaml.Unmarshal(content, into)
	}
	if err != nil {
		t.Fatal(err)
	}
}
