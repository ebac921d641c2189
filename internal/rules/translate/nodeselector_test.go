package translate

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

func selecting(selector map[string]string) *Translator {
	tr := *translator
	tr.Isolation.NodeSelector = selector
	return &tr
}

func TestChangesOfTheOperatorsNodeSelector(t *testing.T) {
	type pairs = map[string]string
	for name, tc := range map[string]struct {
		kind, own     string
		before, after pairs
		reinjection   Reinjection
		want          any
	}{
		"a new one rolls":           {"Deployment", "{disk: ssd}", nil, pairs{"pool": "a"}, Rollout, map[string]any{"disk": "ssd", "pool": "a"}},
		"another value rolls":       {"Deployment", "null", pairs{"pool": "a"}, pairs{"pool": "b"}, Rollout, map[string]any{"pool": "b"}},
		"its end rolls":             {"Deployment", "null", pairs{"pool": "a"}, nil, Rollout, nil},
		"the same stays":            {"Deployment", "null", pairs{"pool": "a"}, pairs{"pool": "a"}, NoReinjection, map[string]any{"pool": "a"}},
		"the user has it already":   {"Deployment", "{pool: a}", nil, pairs{"pool": "a"}, NoReinjection, map[string]any{"pool": "a"}},
		"a conflict moves no Pod":   {"Deployment", "{pool: b}", nil, pairs{"pool": "a"}, NoReinjection, map[string]any{"pool": "b"}},
		"a Job keeps having none":   {"Job", "null", nil, pairs{"pool": "a"}, Forbidden, map[string]any{"pool": "a"}},
		"a Job keeps what it began": {"Job", "{disk: ssd}", pairs{"pool": "a"}, pairs{"zone": "b"}, Forbidden, map[string]any{"disk": "ssd", "zone": "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			original := parse(t, `{apiVersion: `+pairs{"Job": "batch/v1", "Deployment": "apps/v1"}[tc.kind]+`, kind: `+tc.kind+`,
  metadata: {name: web, namespace: shop}, spec: {template: {spec: {nodeSelector: `+tc.own+`, containers: [{name: app}]}}}}`)
			live, want := selecting(tc.before).mustDown(t, original).Object, selecting(tc.after).mustDown(t, original)
			if got := want.Reinjection(live); got != tc.reinjection {
				t.Errorf("the reinjection is %d, and should be %d", got, tc.reinjection)
			}
			if diff := cmp.Diff(tc.want, field.Path("spec.template.spec.nodeSelector").Get(want.Object.Object)); diff != "" {
				t.Errorf("the new selector (-want +got):\n%s", diff)
			}
			want.KeepInjection(live, live.DeepCopy().Object)
			want.KeepNodeSelector(live)
			if diff := cmp.Diff(withoutNulls(live.Object), withoutNulls(want.Object.Object)); diff != "" {
				t.Errorf("a copy that keeps its injection (-live +got):\n%s", diff)
			}
		})
	}
}

func TestASuspendedJobCannotShedTheOperatorsNodeSelector(t *testing.T) {
	job := func(own string) *Copy {
		return selecting(map[string]string{"pool": "a"}).mustDown(t, parse(t, `{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: shop},
  spec: {suspend: true, template: {spec: {nodeSelector: `+own+`, containers: [{name: app}]}}}}`))
	}
	live, edited := job("{pool: a}").Object, job("{disk: ssd}")
	edited.KeepNodeSelector(live)
	edited.KeepMoved(live)
	if got := field.Path("spec.template.spec.nodeSelector.pool").Get(edited.Object.Object); got != "a" {
		t.Errorf("the pool is %v", got)
	}
}
