package tunnel

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

func TestCallbacksOfAllReplicasAreMerged(t *testing.T) {
	var callbacks Callbacks
	callback := func(ca string) *webhook.Gateway { return &webhook.Gateway{URL: "gateway", CA: []byte(ca)} }
	for _, step := range []struct {
		replica  string
		callback *webhook.Gateway
		want     string
	}{
		{"a", nil, "known=false connected=false  "},
		{"a", &webhook.Gateway{}, "known=true connected=true  "},
		{"b", callback("old;"), "known=true connected=true gateway old;"},
		{"a", callback("old;"), "known=true connected=true gateway old;"},
		{"b", callback("new;"), "known=true connected=true gateway new;old;"},
		{"a", nil, "known=true connected=true gateway new;"},
		{"b", nil, "known=true connected=false gateway new;"},
	} {
		callbacks.Set(step.replica, step.callback)
		merged := callbacks.Get()
		if got := fmt.Sprintf("known=%v connected=%v %s %s", merged.Known, merged.Connected, merged.URL, merged.CA); got != step.want {
			t.Errorf("after %s announces %v: got %q, want %q", step.replica, step.callback, got, step.want)
		}
	}
}
