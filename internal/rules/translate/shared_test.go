package translate

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
)

func TestLaterChangeOfASharedFieldWins(t *testing.T) {
	const (
		job = `{apiVersion: batch/v1, kind: Job, spec: {%s}}`
		pod = `{apiVersion: v1, kind: Pod, metadata: {annotations: {kcp-syncer.dev/identity: none}}, spec: {containers: [{name: a}], %s}}`
	)
	for name, c := range map[string]struct {
		format, applied, cluster, user, want string
		unrecorded                           bool
	}{
		"the cluster's":                 {job, `suspend: true`, `suspend: false`, `suspend: true`, `suspend: false`, false},
		"beside another edit":           {job, `suspend: true`, `suspend: false`, `suspend: true, backoffLimit: 1`, `suspend: false, backoffLimit: 1`, false},
		"the user's":                    {job, `suspend: false`, `suspend: false`, `suspend: true`, `suspend: true`, false},
		"the user's after the other":    {job, `parallelism: 4`, `parallelism: 2`, `parallelism: 6`, `parallelism: 6`, false},
		"the user's first value":        {job, ``, `suspend: false`, `suspend: true`, `suspend: true`, false},
		"one that the user leaves out":  {job, ``, `suspend: true`, ``, ``, false},
		"one that is not shared":        {job, `backoffLimit: 1`, `backoffLimit: 2`, `backoffLimit: 1`, `backoffLimit: 1`, false},
		"on a copy without a record":    {job, `suspend: true`, `suspend: false`, `suspend: true`, `suspend: false`, true},
		"an edit of one without record": {job, `suspend: false`, `suspend: false`, `suspend: true`, `suspend: true`, true},
		"a gate that was opened":        {pod, `schedulingGates: [{name: a}]`, ``, `schedulingGates: [{name: a}]`, ``, false},
		"each side opens a gate":        {pod, `schedulingGates: [{name: a}, {name: b}]`, `schedulingGates: [{name: b}]`, `schedulingGates: [{name: a}]`, ``, false},
		"another's gate stays theirs":   {pod, `schedulingGates: [{name: a}]`, `schedulingGates: [{name: a}, {name: k}]`, `schedulingGates: [{name: a}]`, `schedulingGates: [{name: a}]`, false},
		"a selector that was narrowed":  {pod, `nodeSelector: {a: b}`, `nodeSelector: {a: b, c: d}`, `nodeSelector: {a: b}`, `nodeSelector: {a: b, c: d}`, false},
	} {
		t.Run(name, func(t *testing.T) {
			down := func(fields string) *Copy { return translator.mustDown(t, parse(t, fmt.Sprintf(c.format, fields))) }
			live, got := down(c.applied).Object, down(c.user)
			if live.Object["spec"] = down(c.cluster).Object.Object["spec"]; c.unrecorded {
				unstructured.RemoveNestedField(live.Object, "metadata", "annotations", api.AnnotationShared)
			}
			got.KeepMoved(live)
			if diff := cmp.Diff(down(c.want).Object.Object["spec"], got.Object.Object["spec"]); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
