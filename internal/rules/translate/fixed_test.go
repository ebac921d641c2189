package translate

import (
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
)

func TestEditsOfFixedFields(t *testing.T) {
	for name, c := range map[string]struct{ before, after, refused string }{
		"the same":        {"priority: 5, nodeName: a", "priority: 5, nodeName: a", ""},
		"left out":        {"priority: 5, nodeName: a", "hostname: x", ""},
		"another node":    {"nodeName: a", "nodeName: b", "spec.nodeName"},
		"a node, late":    {"hostname: x", "nodeName: b", "spec.nodeName"},
		"a new priority":  {"priority: 5", "priority: 6", "spec.priority"},
		"an empty choice": {"hostname: x", `nodeName: ""`, ""},
	} {
		pod := func(spec string) string { return "{apiVersion: v1, kind: Pod, spec: {" + spec + "}}" }
		before := parse(t, pod(c.before))
		err := CheckFixed(kindOf(t, before), before, parse(t, pod(c.after)))
		if (err == nil) != (c.refused == "") || err != nil && !strings.HasPrefix(err.Error(), c.refused) {
			t.Errorf("%s: got %v, want a refusal of %q", name, err, c.refused)
		}
	}
}

func TestRunningSetKeepsItsClaimTemplate(t *testing.T) {
	const volume = field.Path("spec.volumeClaimTemplates[*].spec.volumeName")
	want := translator.mustDown(t, sample(t, "statefulset"))
	live := want.Object.DeepCopy()
	if err := want.KeepFixed(live); err != nil || volume.Text(want.Object.Object) != "pv-1" {
		t.Errorf("a copy that has the volume gives %v, and %q", err, volume.Text(want.Object.Object))
	}
	volume.Remove(live.Object)
	if err := want.KeepFixed(live); err == nil || volume.Get(want.Object.Object) != nil {
		t.Errorf("a copy that lacks the volume gives %v, and %q", err, volume.Text(want.Object.Object))
	}
}

func TestNodeNameNarrowsEachTermAndRollsNoEarlierCopy(t *testing.T) {
	const terms = field.Path("spec.template.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms")
	original := parse(t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {template: {spec: {
  nodeName: node-2, automountServiceAccountToken: false, containers: [{name: a}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
    nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}, {matchExpressions: [{key: b, operator: Exists}]}]}}}}}}}`)
	want := translator.mustDown(t, original)
	if pins := (terms + "[*].matchFields[*].values").Values(want.Object.Object); len(pins) != 2 || want.specs[0].Spec["nodeName"] != nil {
		t.Fatalf("the copy is %v", want.Object)
	}

	earlier := &Copy{Object: original.DeepCopy()}
	earlier.annotate(api.AnnotationApplied, Stamp{Version: version, Source: want.stamp.Source, Injected: "earlier"}.String())
	if got := want.Reinjection(earlier.Object); got != Forbidden {
		t.Fatalf("the reinjection is %v", got)
	}
	want.KeepInjection(earlier.Object, earlier.Object.Object)
	if digest(terms.Get(want.Object.Object)) != digest(terms.Get(original.Object)) || want.specs[0].Spec["nodeName"] != "node-2" {
		t.Errorf("the running copy would become %v", want.Object)
	}
}
