package mirror

import (
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/internal/workspace"
)

func TestBacklogKeepsAChangeThatCameDuringTheWork(t *testing.T) {
	var b Backlog
	pod, at := workspace.Ref{Resource: "pods", Namespace: "shop", Name: "web"}, func(second int64) time.Time { return time.Unix(second, 0) }
	expect := func(what, namespace string, before int64, want bool) {
		if got := b.Behind(namespace, at(before)); got != want {
			t.Errorf("%s: got %t", what, got)
		}
	}
	b.Add(pod, at(2))
	b.Add(pod, at(6))
	expect("before any change", "shop", 1, false)
	expect("after the first", "shop", 3, true)
	expect("another namespace", "other", 3, false)
	b.Done(pod, at(4))
	expect("the first is shown", "shop", 3, false)
	expect("the second is not", "shop", 7, true)
	b.Done(pod, at(8))
	expect("both are", "shop", 9, false)
}
