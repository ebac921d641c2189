package translate

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

func TestReport(t *testing.T) {
	for status, want := range map[string]string{
		`{}`: "",
		`{phase: Active, collisionCount: 1, loadBalancer: {}}`:                              "",
		`{observedGeneration: 2, replicas: 3, currentRevision: a}`:                          `{"observedGeneration":2,"replicas":3}`,
		`{conditions: [{type: Available, status: "True"}, {type: Other, status: "False"}]}`: "",
		`{conditions: [{type: Available, status: "False"}]}`:                                `{"conditions":[{"status":"False","type":"Available"}]}`,
		`{conditions: [{type: ReplicaFailure, status: "True"}]}`:                            `{"conditions":[{"status":"True","type":"ReplicaFailure"}]}`,
	} {
		if got := Report(parse(t, status).Object); got != want {
			t.Errorf("%s: got %s, want %s", status, got, want)
		}
	}
}

func TestSum(t *testing.T) {
	// The original wants two replicas, is at generation 5, and shows 4 as observed.
	const (
		original = `{metadata: {generation: 5}, spec: {replicas: 2, strategy: {type: RollingUpdate}}, status: {observedGeneration: 4}}`
		one      = `{observedGeneration: 5, replicas: 1, updatedReplicas: 1, readyReplicas: 1}`
		two      = `{observedGeneration: 5, replicas: 2, updatedReplicas: 2, readyReplicas: 2}`
		oneOld   = `{observedGeneration: 4, replicas: 1, updatedReplicas: 1, readyReplicas: 1}`
		failed   = `conditions: [{type: Progressing, status: "False", message: late}]`
		inWest   = `conditions: [{type: Progressing, status: "False", message: "Cluster west: late"}]`
	)
	for name, c := range map[string]struct {
		own, west  string
		each, dead bool
		want       string
	}{
		"shares add up":        {own: one, west: one, want: two},
		"a peer is behind":     {own: one, west: oneOld, want: `{observedGeneration: 4, replicas: 2, updatedReplicas: 2, readyReplicas: 2}`},
		"a peer has no report": {own: one, west: `{}`, want: oneOld},
		"a peer is dead":       {own: one, west: one, dead: true, want: oneOld},
		"no status here yet":   {own: `{}`, west: one, want: `{}`},
		"what does not add up": {
			own: `{collisionCount: 1, currentRevision: a}`, west: `{collisionCount: 1, currentRevision: b, replicas: 1}`,
			want: `{collisionCount: 1, currentRevision: a, replicas: 1}`,
		},
		"a peer's fault shows":   {own: `{conditions: [{type: Progressing, status: "True"}]}`, west: `{` + failed + `}`, want: `{` + inWest + `}`},
		"its own fault is first": {own: `{` + failed + `}`, west: `{` + failed + `}`, want: `{` + failed + `}`},
		"each has finished":      {own: two, west: two, each: true, want: `{observedGeneration: 5, replicas: 2, updatedReplicas: 4, readyReplicas: 4}`},
		"each, and one is dead":  {own: two, west: two, each: true, dead: true, want: `{observedGeneration: 4, replicas: 2, updatedReplicas: 2, readyReplicas: 2}`},
		"each, and one is not ready": {
			own: two, west: `{observedGeneration: 5, replicas: 2, updatedReplicas: 2}`, each: true,
			want: `{observedGeneration: 4, replicas: 2, updatedReplicas: 4, readyReplicas: 2}`,
		},
		"each, and one has old Pods": {
			own: two, west: `{observedGeneration: 5, replicas: 3, updatedReplicas: 2, readyReplicas: 3}`, each: true,
			want: `{observedGeneration: 4, replicas: 3, updatedReplicas: 4, readyReplicas: 5}`,
		},
		"each, and one has failed": {
			own: two, west: `{observedGeneration: 5, replicas: 2, ` + failed + `}`, each: true,
			want: `{observedGeneration: 5, replicas: 2, updatedReplicas: 2, readyReplicas: 2, ` + inWest + `}`,
		},
	} {
		o, own := parse(t, original), parse(t, c.own).Object
		if diff := cmp.Diff(parse(t, c.want).Object, Sum(o, own, []placement.Peer{{Name: "west", Alive: !c.dead}}, reporting(Report(parse(t, c.west).Object)), c.each)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
		if diff := cmp.Diff(parse(t, c.own).Object, own); diff != "" {
			t.Errorf("%s: it changes its argument: %s", name, diff)
		}
	}
}

func reporting(report string) func(string) string { return func(string) string { return report } }

func TestSumIgnoresGarbledReports(t *testing.T) {
	for _, report := range []string{`{"replicas":`, `null`, `[1]`, `{"replicas":"1","conditions":[1]}`} {
		o, own := parse(t, `{}`), parse(t, `{replicas: 1}`).Object
		if diff := cmp.Diff(own, Sum(o, own, []placement.Peer{{Name: "west", Alive: true}}, reporting(report), false)); diff != "" {
			t.Errorf("%s: %s", report, diff)
		}
	}
}

func TestSumWaitsOnlyForPodsThatAreToBeUpdated(t *testing.T) {
	for strategy, want := range map[string]int64{
		`{type: RollingUpdate}`:                                4,
		`{type: RollingUpdate, rollingUpdate: {partition: 1}}`: 5,
		`{type: OnDelete}`:                                     5,
	} {
		o := parse(t, `{spec: {replicas: 2, updateStrategy: `+strategy+`}, status: {observedGeneration: 4}}`)
		status := parse(t, `{observedGeneration: 5, replicas: 2, updatedReplicas: 1, readyReplicas: 2}`).Object
		if got := Sum(o, status, []placement.Peer{{Name: "west", Alive: true}}, reporting(Report(status)), true)[observedGeneration]; got != want {
			t.Errorf("%s: got %v, want %d", strategy, got, want)
		}
	}
}

func TestWithSplitReady(t *testing.T) {
	for sum, want := range map[string]int64{
		`{observedGeneration: 5, replicas: 6, updatedReplicas: 6, readyReplicas: 6}`: 6,
		`{observedGeneration: 5, replicas: 7, updatedReplicas: 4, readyReplicas: 6}`: 3,
		`{observedGeneration: 5, replicas: 7, updatedReplicas: 2, readyReplicas: 5}`: 2,
		`{observedGeneration: 4, replicas: 6, updatedReplicas: 6, readyReplicas: 6}`: 2,
	} {
		owner := parse(t, `{metadata: {generation: 5}, status: `+sum+`}`)
		if got := WithSplitReady(parse(t, `{readyReplicas: 2}`).Object, owner)["readyReplicas"]; got != want {
			t.Errorf("%s: got %v, want %d", sum, got, want)
		}
		if got := WithSplitReady(nil, owner); got != nil {
			t.Errorf("%s: a mirror without a status gets %v", sum, got)
		}
	}
}

func TestSumOfANewWorkloadIsNotCurrentWhileAClusterIsMissing(t *testing.T) {
	o, own := parse(t, `{metadata: {generation: 1}, spec: {replicas: 1}}`), parse(t, `{observedGeneration: 1, replicas: 1, readyReplicas: 1}`).Object
	if got := Sum(o, own, []placement.Peer{{Name: "west", Alive: true}}, reporting(""), true)[observedGeneration]; got != int64(0) {
		t.Errorf("got %v", got)
	}
}
