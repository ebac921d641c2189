package translate

import (
	"fmt"
	"maps"
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

const editedPod = `{apiVersion: v1, kind: Pod, metadata: {name: db-0, labels: {%s}}, spec: {containers: [{name: app, image: %s}]}}`

func TestOnlyAUsersEditReachesTheChild(t *testing.T) {
	type state struct{ labels, image string }
	pod := func(s state) *unstructured.Unstructured { return parse(t, fmt.Sprintf(editedPod, s.labels, s.image)) }
	first := state{"app: db", "one"}
	for name, c := range map[string]struct {
		child, mirror state
		want          *state
	}{
		"no edit":                        {first, first, nil},
		"a new label":                    {first, state{"app: db, role: primary", "one"}, &state{"app: db, role: primary", "one"}},
		"a label taken off":              {first, state{"", "one"}, &state{"", "one"}},
		"a removal beside the cluster's": {state{"app: db, zone: a", "one"}, state{"", "one"}, &state{"zone: a", "one"}},
		"an image":                       {first, state{"app: db", "two"}, &state{"app: db", "two"}},
		"one of the agent's keys":        {first, state{"app: db, kcp-syncer.dev/origin: other", "one"}, nil},
		"the cluster's change":           {state{"app: db, zone: a", "two"}, first, nil},
		"a label that the cluster took":  {state{"", "one"}, first, nil},
		"an edit beside the cluster's":   {state{"app: db, zone: a", "one"}, state{"app: db, role: primary", "one"}, &state{"app: db, role: primary, zone: a", "one"}},
	} {
		t.Run(name, func(t *testing.T) {
			applied := translator.Mirror(kinds.PodKind, pod(first), "shop", nil, nil, nil).Object
			mirror := pod(c.mirror)
			mirror.SetAnnotations(applied.GetAnnotations())
			past := Shown{Keys: MarkKeys(applied), Applied: applied.Object}
			if applied.SetLabels(nil); mirror.GetLabels()["app"] == "db" {
				applied.SetLabels(map[string]string{"app": "db"})
			}
			want := translator.Mirror(kinds.PodKind, pod(c.child), "shop", nil, mirror, nil)
			got := translator.MirrorEdit(kinds.PodKind, pod(c.child), mirror, want, past)
			if got == nil || c.want == nil {
				if (got == nil) != (c.want == nil) {
					t.Fatalf("got %v, want %v", got, c.want)
				}
				return
			}
			if edited := pod(*c.want); !maps.Equal(got.GetLabels(), edited.GetLabels()) || !reflect.DeepEqual(got.Object["spec"], edited.Object["spec"]) {
				t.Errorf("got %v, want %v", got, edited)
			}
		})
	}
}

func TestWhichEditsOfAMirrorAreTaken(t *testing.T) {
	const pod = `{kind: Pod, spec: {containers: [{name: app, %s}]}}`
	for after, taken := range map[string]bool{
		`image: two`:                true,
		`image: one, resources: {}`: true,
		`image: one, command: [sh]`: false,
	} {
		if err := CheckMirrorEdit(kinds.PodKind, parse(t, fmt.Sprintf(pod, "image: one")), parse(t, fmt.Sprintf(pod, after))); (err == nil) != taken {
			t.Errorf("%s: got %v", after, err)
		}
	}
}
