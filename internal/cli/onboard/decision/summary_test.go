package decision

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/google/go-cmp/cmp"

	"github.com/kcp-syncer/syncer/internal/api"
)

func TestSummarize(t *testing.T) {
	ready, drained := State{Path: "a", MayRun: true, Ready: true}, State{Path: "b", MayRun: true, Ready: true, Drain: Drain{Done: true}}
	pinned := State{Path: "z", MayRun: true, Ready: true, Drain: Drain{Reason: api.ReasonPinned, Message: "it has data"}}
	draining := api.Switches{Draining: true}
	for name, c := range map[string]struct {
		switches   api.Switches
		silent     bool
		fault      error
		workspaces []State
		want       string
	}{
		"no workspace":   {want: "Ready True Syncing 0 of 0"},
		"a silent agent": {silent: true, workspaces: []State{ready}, want: "Ready False NoAgent"},
		"a bad setting":  {fault: errors.New("bad selector"), want: "Ready False NotSyncing bad selector"},
		"a stopped one":  {workspaces: []State{{Stopped: true}}, want: "Ready False Stopped"},
		"a broken one":   {workspaces: []State{ready, {Path: "b", Fault: "refused"}}, want: "1 of 2 workspaces sync.\nb CannotRegister refused"},

		"a drain that is done":            {switches: draining, workspaces: []State{drained}, want: "Drained True"},
		"a pin is the example":            {switches: draining, workspaces: []State{pinned, ready, drained}, want: "Drained False Pinned 2 of 3 workspaces are left, such as z: it has data"},
		"what never ran holds nothing up": {switches: draining, workspaces: []State{{Fault: "refused"}}, want: "Drained True"},
		"what is absent may still run":    {switches: draining, workspaces: []State{{Absent: true, MayRun: true}}, want: "Drained False"},
		"a drain is no removal":           {switches: api.Switches{Removing: true}, workspaces: []State{drained}, want: "Drained False"},

		"the patch covers each restore but a forged one": {
			workspaces: []State{{RestoreFound: noon.Add(-time.Hour)}, {RestoreFound: noon}, {RestoreFound: noon.Add(time.Hour)}},
			want:       `"resumeAfterRestore": "2027-01-01T12:00:00Z"`,
		},
	} {
		facts := Facts{Now: noon, Target: homeWith(c.switches, nil).Target, Fault: c.fault, Workspaces: c.workspaces}
		if !c.silent {
			facts.Heartbeat.LastHeartbeatTime = metav1.NewTime(noon)
		}
		status := Summarize(facts)
		var got string
		for _, condition := range status.Conditions {
			got += fmt.Sprintln(condition.Type, condition.Status, condition.Reason, condition.Message)
		}
		for _, failure := range status.Failures {
			got += fmt.Sprintln(failure.Name, failure.Reason, failure.Message)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: the status lacks %q:\n%s", name, c.want, got)
		}

		facts.Target.Status, facts.Now = status, noon.Add(api.HeartbeatInterval)
		if !c.silent {
			facts.Heartbeat.LastHeartbeatTime = metav1.NewTime(facts.Now)
		}
		if diff := cmp.Diff(status, Summarize(facts)); diff != "" {
			t.Errorf("%s: a heartbeat changes the status:\n%s", name, diff)
		}
	}
}
