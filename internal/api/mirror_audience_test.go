package api

import (
	"fmt"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func TestAnAgentWatchesOriginalsAndItsOwnMirrors(t *testing.T) {
	selector, err := labels.Parse(AudienceSelector("east"))
	if err != nil {
		t.Fatal(err)
	}
	if !selector.Matches(labels.Set{"app": "web"}) || !selector.Matches(labels.Set(Audience("east"))) {
		t.Error("it misses an object without an audience, or its own mirror")
	}
	seen := 0
	for i := range 1000 {
		if selector.Matches(labels.Set(Audience(fmt.Sprint("cluster-", i)))) {
			seen++
		}
	}
	if seen > 5 {
		t.Errorf("it sees the mirrors of %d of 1,000 other clusters", seen)
	}
	// Mirrors keep their labels through an upgrade.
	if got := labels.Set(Audience("east")).String(); got != "kcp-syncer.dev/audience-1=z,kcp-syncer.dev/audience-2=3" {
		t.Errorf("got %s", got)
	}
}
