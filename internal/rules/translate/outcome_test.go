package translate

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestFinished(t *testing.T) {
	for status, want := range map[string]bool{
		`phase: Running`:   false,
		`phase: Succeeded`: true,
		`phase: Failed`:    true,
		`conditions: [{type: Complete, status: "True"}]`:      true,
		`conditions: [{type: Failed, status: "False"}]`:       false,
		`conditions: [{type: FailureTarget, status: "True"}]`: false,
		`conditions: [{type: Succeeded, status: "False"}]`:    true,
		`conditions: [{type: Succeeded, status: Unknown}]`:    false,
	} {
		if got := Finished(parse(t, "status: {"+status+"}")); got != want {
			t.Errorf("%s: got %t", status, got)
		}
	}
}

func TestAStartMarkCountsOnlyForItsOwnObject(t *testing.T) {
	for uid, want := range map[string]bool{"first": true, "second": false} {
		if got := Started(parse(t, "metadata: {uid: "+uid+", annotations: {kcp-syncer.dev/started: first}}")); got != want {
			t.Errorf("%s: got %t", uid, got)
		}
	}
}

func TestExpiryNeedsAnOutcomeAndATimeToLive(t *testing.T) {
	const ttl = "spec: {ttlSecondsAfterFinished: 60}\n"
	const done = `status: {conditions: [{type: Complete, status: "True", lastTransitionTime: "2026-01-01T11:59:00Z"}]}`
	job := kindOf(t, sample(t, "job"))
	for text, want := range map[string]bool{ttl + done: true, ttl: false, done: false} {
		if at, got := Expiry(job, parse(t, text)); got != want || got && !at.Equal(noon) {
			t.Errorf("%s: got %s, %t", text, at, got)
		}
	}
}

func TestStopping(t *testing.T) {
	for metadata, want := range map[string]bool{
		"deletionGracePeriodSeconds: 30": true, "deletionGracePeriodSeconds: 0": false, "finalizers: [foregroundDeletion]": true,
	} {
		if got := Stopping(parse(t, "metadata: {"+metadata+"}")); got != want {
			t.Errorf("%s: got %t", metadata, got)
		}
	}
}

func TestAPodThatEndsAfterItsDeletionDidNotFinishByItself(t *testing.T) {
	for end, want := range map[string]bool{"11:59:59": true, "12:00:00": false, "12:00:10": false} {
		pod := parse(t, `metadata: {deletionTimestamp: "2026-01-01T12:00:30Z", deletionGracePeriodSeconds: 30}
status: {phase: Succeeded, containerStatuses: [{state: {terminated: {finishedAt: "2026-01-01T`+end+`Z"}}}]}`)
		if got := FinishedByItself(kinds.Kind{IsPod: true}, pod); got != want {
			t.Errorf("ended at %s: got %t", end, got)
		}
	}
}

func TestTheKubeletsLastDeletionHidesTheTimeOfTheFirst(t *testing.T) {
	for end, want := range map[string]bool{"11:50:00": true, "12:00:27": false} {
		pod := parse(t, `metadata: {deletionTimestamp: "2026-01-01T12:00:30Z", deletionGracePeriodSeconds: 0}
status: {phase: Succeeded, containerStatuses: [{state: {terminated: {finishedAt: "2026-01-01T`+end+`Z"}}}]}`)
		if got := FinishedByItself(kinds.Kind{IsPod: true}, pod); got != want {
			t.Errorf("ended at %s: got %t", end, got)
		}
	}
}

func TestStoppedFailsEachKindInItsOwnWay(t *testing.T) {
	const why = `reason: StoppedInCluster, lastTransitionTime: "2026-01-01T12:00:00Z"`
	for _, c := range []struct {
		isPod      bool
		last, want string
	}{
		{true, `{phase: Running, conditions: [{type: Ready, status: "True"}]}`,
			`{phase: Failed, reason: StoppedInCluster, message: gone, conditions: [{type: Ready, status: "False", ` + why + `}]}`},
		{false, `{active: 1, succeeded: 2, conditions: [{type: Failed, status: "False"}]}`,
			`{succeeded: 2, conditions: [{type: Failed, status: "True", message: gone, ` + why + `}]}`},
		{false, `{conditions: [{type: Succeeded, status: Unknown}]}`,
			`{conditions: [{type: Succeeded, status: "False", message: gone, ` + why + `}]}`},
		{false, `null`, `{conditions: [{type: Failed, status: "True", message: gone, ` + why + `}]}`},
	} {
		last := parse(t, c.last).Object
		got := Stopped(kinds.Kind{IsPod: c.isPod}, last, "gone", noon)
		if diff := cmp.Diff(parse(t, c.want).Object, got) + cmp.Diff(parse(t, c.last).Object, last); diff != "" {
			t.Errorf("%s (-want +got):\n%s", c.last, diff)
		}
	}
}
