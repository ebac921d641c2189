package report_test

import (
	"context"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

func TestStatusWritesOnlyWhatIsNew(t *testing.T) {
	w := ct.Case{Writes: []string{"upstream status synctargets/east"}}.Start(t)
	if turn := ct.Reconcile(w, w.Reporter.Status.Reconcile, struct{}{}); turn.Delay() == 0 {
		t.Error("no heartbeat is due")
	}
}

func TestStatusEndsAllWithoutItsSyncTarget(t *testing.T) {
	w := ct.Case{Unseen: []string{"-SyncTarget east"}}.Start(t)
	if ct.Reconcile(w, w.Reporter.Status.Reconcile, struct{}{}); w.Ended == nil {
		t.Error("the controllers go on")
	}
}

func TestClaim(t *testing.T) {
	for name, c := range map[string]ct.Case{
		"a new one":         {Writes: []string{"upstream patch synctargets/east"}},
		"this cluster's":    {Unseen: []string{"SyncTarget east {status: {clusterID: this-cluster}}"}},
		"another cluster's": {Unseen: []string{"SyncTarget east {status: {clusterID: other}}"}, Err: "is in use"},
		"a deleted one":     {Unseen: []string{"-SyncTarget east"}, Err: "was deleted"},
	} {
		t.Run(name, func(t *testing.T) {
			w := c.Start(t)
			w.Expect(report.Claim(t.Context(), w.Target, false, nil))
		})
	}
}

func TestReportStop(t *testing.T) {
	own := []string{"SyncTarget east {status: {clusterID: this-cluster}}"}
	for name, test := range map[string]struct {
		ct.Case
		succeeded bool
	}{
		"no standby":        {Case: ct.Case{Unseen: own, Writes: []string{"upstream status synctargets/east"}}},
		"a standby":         {Case: ct.Case{Unseen: own}, succeeded: true},
		"another cluster's": {Case: ct.Case{Unseen: []string{"SyncTarget east {status: {clusterID: other}}"}}},
		"a deleted one":     {Case: ct.Case{Unseen: []string{"-SyncTarget east"}}},
	} {
		t.Run(name, func(t *testing.T) {
			w := test.Start(t)
			w.Expect(report.Stopped(t.Context(), w.Target, func(context.Context) (bool, error) { return test.succeeded, nil }))
		})
	}
}

func TestAMissingRightIsNamed(t *testing.T) {
	w := ct.Case{Forbidden: "ingresses"}.Start(t)
	if err := w.Reporter.Status.Reconcile(t.Context(), struct{}{}, &queue.Turn[struct{}]{}); err != nil {
		t.Fatal(err)
	}
	target, err := w.Target.Fetch(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	permitted := meta.FindStatusCondition(target.Status.Conditions, api.ConditionPermitted)
	if permitted == nil || !strings.Contains(permitted.Message, "ingresses") || !strings.Contains(permitted.Message, "syncer register east --upgrade") {
		t.Errorf("the conditions are %v", target.Status.Conditions)
	}
}
