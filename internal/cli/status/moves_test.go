package status

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
)

func TestUnfinishedMoves(t *testing.T) {
	west, pinned := placement.On("west"), []Problem{{Object: Object{Resource: kinds.Namespaces, Name: "shop", Target: "east"}}}
	for name, c := range map[string]struct {
		label  placement.Label
		phase  placement.Phase
		holder string
		pinned []Problem
		want   string
	}{
		"at rest":              {west, "", "west", nil, ""},
		"ordered":              {west, "", "east", nil, "NotAsked: east has yet to begin handing it over to west: if that lasts, start the agent of east"},
		"pinned":               {west, "", "east", pinned, ""},
		"asked":                {west, placement.Asked, "east", nil, "Asked: it runs in east until west accepts it"},
		"half done":            {west, placement.Started, "east", pinned, "Started: it is moving to west, and east has yet to let go of 1 of its objects"},
		"let go":               {west, placement.Started, "north", nil, "Started: east has let go, and west has yet to take"},
		"failed over":          {placement.Label{Set: true, Placement: "eu", Choice: "west;lost=east"}, "", "east", nil, ""},
		"stopped by its label": {placement.On(""), "", "east", nil, ""},
	} {
		found, namespace := moves{}, &metav1.ObjectMeta{Name: "shop"}
		if c.phase != "" {
			namespace.Annotations = map[string]string{api.AnnotationMoves: placement.Moves{{From: "east", To: "west", Phase: c.phase}}.String()}
		}
		found.noteRecorded(kinds.Namespaces, namespace)
		found.noteHeld(workload{Object: Object{Namespace: "shop", Name: "web"}, holders: []string{c.holder}}, placement.Label{}, c.label)
		var got string
		if all := found.unfinished(c.pinned); len(all) > 0 {
			got = fmt.Sprintf("%s: %s", all[0].Reason, all[0].Message)
		}
		if !strings.HasPrefix(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
