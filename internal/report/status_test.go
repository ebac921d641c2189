package report

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

func finished(spec api.Switches, d Draft) api.SyncTargetStatus {
	d.Target = &api.SyncTarget{Spec: api.SyncTargetSpec{Switches: spec}}
	d.finish(nil)
	return d.SyncTargetStatus
}

func TestConditions(t *testing.T) {
	down, draining := errors.New("down"), api.Switches{Draining: true}
	denied := apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "", errors.New(`User "agent" cannot list resource "pods" in API group ""`))
	pinned := api.SyncTargetStatus{Placement: &api.TargetPlacement{Pinned: []api.Failure{{Resource: "namespaces", Name: "shop", Message: "it has data"}}}}
	for want, status := range map[string]api.SyncTargetStatus{
		"Ready True Syncing":          finished(api.Switches{}, Draft{}),
		"Ready True Paused":           finished(api.Switches{Paused: true}, Draft{}),
		"Ready False Starting":        finished(api.Switches{}, Draft{Unreadable: watch.ErrNotListed}),
		"Ready False NotSyncing down": finished(api.Switches{}, Draft{Unreadable: down}),

		"Drained True Drained \n":                                                  finished(draining, Draft{}),
		"Drained True Drained 2 copies without an original":                        finished(draining, Draft{Left: Left{Orphans: 2}}),
		"Drained False Draining 3 objects are left, such as web.\n":                finished(draining, Draft{Left: Left{Count: 3, Example: "web"}}),
		"such as web. Not everything can be read: down":                            finished(draining, Draft{Left: Left{Count: 3, Example: "web"}, Unreadable: down}),
		"Drained False Draining Not everything":                                    finished(draining, Draft{Unreadable: down}),
		"Drained False MissingRights Not everything":                               finished(draining, Draft{Unreadable: denied}),
		"Drained False Pinned 1 pinned here, such as namespaces/shop: it has data": finished(draining, Draft{SyncTargetStatus: pinned, Left: Left{Count: 1}}),
		"Drained True": finished(draining, Draft{SyncTargetStatus: pinned}),
	} {
		var got string
		for _, c := range status.Conditions {
			got += fmt.Sprintln(c.Type, c.Status, c.Reason, c.Message)
		}
		if !strings.Contains(got, want) {
			t.Errorf("the conditions lack %q:\n%s", want, got)
		}
	}
}

func TestTakingOver(t *testing.T) {
	var ready error
	starting, failing := watch.ErrNotListed, errors.New("down")
	for name, test := range map[string]struct {
		before, now error
		silence     time.Duration
		want        bool
	}{
		"starting after a ready agent":   {ready, starting, api.HeartbeatInterval, true},
		"starting for too long":          {ready, starting, 2 * api.HeartbeatInterval, false},
		"starting after a failing agent": {failing, starting, 0, false},
		"failing":                        {ready, failing, 0, false},
		"started":                        {ready, ready, 0, false},
	} {
		before, now := finished(api.Switches{}, Draft{Unreadable: test.before}), finished(api.Switches{}, Draft{Unreadable: test.now})
		if got := takingOver(before, now, before.LastHeartbeatTime.Add(test.silence)); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
