package discovery

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	testclock "k8s.io/utils/clock/testing"
)

// The steps follow each other. In each, kcp's discovery shows one resource.
func TestMemoryLastsOnlyWhileTheCRDsAreTheSame(t *testing.T) {
	clock := testclock.NewFakePassiveClock(time.Now())
	memory := NewMemory(clock)
	for _, step := range []struct {
		name, route, version, inKCP, want string
		after                             time.Duration
	}{
		{name: "kcp's discovery lags", version: "1", inKCP: "old", want: "old"},
		{name: "it has caught up", version: "1", inKCP: "new", want: "new", after: kcpLag},
		{name: "kcp is not asked", version: "1", inKCP: "unread", want: "new"},
		{name: "another route", route: "/clusters/other", version: "1", inKCP: "other", want: "other"},
		{name: "a caller who may not list", inKCP: "own", want: "own"},
		{name: "a CRD has changed", version: "2", inKCP: "changed", want: "changed"},
	} {
		clock.SetTime(clock.Now().Add(step.after))
		w := workspaceWith(false, "a.io/v1 "+step.inKCP)
		read := w.Read
		w.Route, w.Read = step.route, func(ctx context.Context, path string, into any) error {
			if !slices.Contains(sources, path) {
				return read(ctx, path, into)
			} else if step.version == "" {
				return errors.New("forbidden")
			}
			into.(*metav1.PartialObjectMetadataList).Items = []metav1.PartialObjectMetadata{{ObjectMeta: metav1.ObjectMeta{ResourceVersion: step.version}}}
			return nil
		}
		groups, err := w.AggregatedGroups(t.Context(), memory)
		if err != nil || len(groups) != 1 || groups[0].Versions[0].Resources[0].Resource != step.want {
			t.Errorf("%s: got %v and %v, want %s", step.name, groups, err, step.want)
		}
	}
}
