package target

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

func TestConditions(t *testing.T) {
	forbidden, draining := errors.New("forbidden"), api.SyncTargetSpec{Draining: true}
	denied := []Resource{{Name: "gadgets", Err: forbidden, Denied: forbidden}}
	for want, facts := range map[string]Facts{
		"Ready True Syncing": {},
		"Ready True Paused":  {Spec: api.SyncTargetSpec{Paused: true}},
		"Restored True Paused kcp was restored from a backup: a sign.": {Spec: api.SyncTargetSpec{Paused: true}, Restored: "a sign"},
		"Restored True Resuming":                                    {Restored: "a sign"},
		"Ready False Starting":                                      {Unreadable: watch.ErrNotListed},
		"Ready False NotSyncing gadgets: forbidden":                 {Resources: []Resource{{Name: "gadgets", Err: forbidden}}},
		"Ready False NotSyncing forbidden":                          {Lacking: forbidden},
		"OrphansHeld False InGrace 2 copies":                        {Orphans: 2},
		"OrphansHeld True BrakeHolds forbidden":                     {Orphans: 2, Brake: forbidden},
		"Drained False Draining 3 objects are left, such as web.\n": {Spec: draining, Left: Left{3, "web"}},
		"such as web. Not everything can be read: forbidden. Run":   {Spec: draining, Left: Left{3, "web"}, Hidden: forbidden},
		"Drained False MissingRights Not everything":                {Spec: draining, Hidden: forbidden},
		"Drained True Drained \n":                                   {Spec: draining, Resources: denied},
		"Placement False SomeNamespaces":                            {Narrow: true},
		"Ready True Syncing \n":                                     {Resources: denied},
		"Permitted False MissingRights The agent does without gadgets (it is denied). Run syncer register east --upgrade": {Target: "east", Resources: denied},
		"Drained False Draining Not everything":         {Spec: draining, Unreadable: forbidden},
		"Drained True Drained 2 copies without an orig": {Spec: draining, Orphans: 2},
	} {
		var got string
		for _, c := range Status(facts, api.SyncTargetStatus{}).Conditions {
			got += fmt.Sprintln(c.Type, c.Status, c.Reason, c.Message)
		}
		if !strings.Contains(got, want) {
			t.Errorf("the conditions lack %q:\n%s", want, got)
		}
	}
}

func TestReporterWritesOnlyWhatIsNew(t *testing.T) {
	w := ct.Case{Writes: []string{"upstream status synctargets/east"}}.Start(t)
	if turn := ct.Reconcile(w, NewReporter(w.Workspace, func() Facts { return Facts{} }).Reconcile, struct{}{}); turn.Delay() == 0 {
		t.Error("no heartbeat is due")
	}
}

func TestReporterEndsAllWithoutItsSyncTarget(t *testing.T) {
	w := ct.Case{Unseen: []string{"-SyncTarget east"}}.Start(t)
	if ct.Reconcile(w, NewReporter(w.Workspace, func() Facts { return Facts{} }).Reconcile, struct{}{}); w.Ended == nil {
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
			w.Expect(Claim(t.Context(), w.Target, false, nil))
		})
	}
}

func TestTakingOver(t *testing.T) {
	ready, starting, failing := Facts{}, Facts{Unreadable: watch.ErrNotListed}, Facts{Unreadable: errors.New("down")}
	for name, test := range map[string]struct {
		before, now Facts
		silence     time.Duration
		want        bool
	}{
		"starting after a ready agent":   {ready, starting, api.HeartbeatInterval, true},
		"starting for too long":          {ready, starting, 2 * api.HeartbeatInterval, false},
		"starting after a failing agent": {failing, starting, 0, false},
		"failing":                        {ready, failing, 0, false},
		"started":                        {ready, ready, 0, false},
	} {
		before := Status(test.before, api.SyncTargetStatus{})
		if got := takingOver(before, Status(test.now, before), before.LastHeartbeatTime.Add(test.silence)); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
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
			w.Expect(ReportStop(t.Context(), w.Target, func(context.Context) (bool, error) { return test.succeeded, nil }))
		})
	}
}
