package tunnel

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

func TestOffersOfAllReplicasAreMerged(t *testing.T) {
	var offers Offers
	offer := func(ca string) *webhook.Gateway { return &webhook.Gateway{URL: "gateway", CA: []byte(ca)} }
	for _, step := range []struct {
		replica string
		offer   *webhook.Gateway
		want    string
	}{
		{"a", nil, "known=false connected=false  "},
		{"a", &webhook.Gateway{}, "known=true connected=true  "},
		{"b", offer("old;"), "known=true connected=true gateway old;"},
		{"a", offer("old;"), "known=true connected=true gateway old;"},
		{"b", offer("new;"), "known=true connected=true gateway new;old;"},
		{"a", nil, "known=true connected=true gateway new;"},
		{"b", nil, "known=true connected=false gateway new;"},
	} {
		offers.Set(step.replica, step.offer)
		merged := offers.Get()
		if got := fmt.Sprintf("known=%v connected=%v %s %s", merged.Known, merged.Connected, merged.URL, merged.CA); got != step.want {
			t.Errorf("after %s offers %v: got %q, want %q", step.replica, step.offer, got, step.want)
		}
	}
}
