package translate

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

func fromYAML(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &u.Object); err != nil {
		t.Fatal(err)
	}
	return u
}

func TestReleased(t *testing.T) {
	const (
		east, west = "kcp-syncer.dev/east", "kcp-syncer.dev/west"
		address    = `kcp-syncer.dev/allocated: '{"spec.clusterIP":["10.0.0.1"]}'`
		report     = `status.kcp-syncer.dev/east: "{}"`
		retained   = `annotations: {kcp-syncer.dev/retained: east}`
		started    = `uid: "1", annotations: {kcp-syncer.dev/started: "1"}`
		service    = `spec: {clusterIP: 10.0.0.1}, status: {loadBalancer: {}}`
		templates  = `spec: {volumeClaimTemplates: [{metadata: {name: data}}]}`
	)
	held := func(finalizers, more string) string {
		return "metadata: {finalizers: [" + finalizers + "], " + more + "}, "
	}
	forced := Leaving{ForcedAt: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	for name, c := range map[string]struct {
		resource      string
		leaving       Leaving
		before, after string
	}{
		"the last cluster takes all back": {
			"services", Leaving{}, held(east, "annotations: {"+address+", "+report+"}") + service, held("", "annotations: {}") + "spec: {}",
		},
		"another cluster's values stay": {
			"services", forced, held(east+","+west, "annotations: {"+address+", "+report+"}") + service, held(west, "annotations: {"+address+"}") + service,
		},
		"a deletion waits for no more than the finalizers": {
			"services", Leaving{Deleted: true},
			held(east+", service.kubernetes.io/load-balancer-cleanup, example.com/keep", "annotations: {"+address+"}") + service,
			held("example.com/keep", "annotations: {"+address+"}") + service,
		},
		"a quota keeps its status":     {"resourcequotas", forced, held(east, "") + "status: {used: {}}", held("", "") + "status: {used: {}}"},
		"data that is known":           {"statefulsets.apps", Leaving{HasData: true}, held(east, "") + templates, held("", retained) + templates},
		"data that is known to lack":   {"statefulsets.apps", Leaving{}, held(east, "") + templates, held("", "") + templates},
		"data that may exist":          {"statefulsets.apps", forced, held(east, "") + templates, held("", retained) + templates},
		"data of another cluster":      {"statefulsets.apps", forced, held(east+","+west, "") + templates, held(west, "") + templates},
		"a claim without a volume":     {"persistentvolumeclaims", forced, held(east, ""), held("", "")},
		"a Job that has never started": {"jobs.batch", Leaving{}, held(east, ""), held("", "")},
		"an outcome stays": {
			"pods", forced, held(east, `uid: "1"`) + "status: {phase: Succeeded}", held("", started) + "status: {phase: Succeeded}",
		},
		"a Pod that may have started": {
			"pods", forced, held(east, `uid: "1"`),
			held("", started) + `status: {phase: Failed, reason: StoppedInCluster, message: "Its cluster east was unregistered by force, and it is not run again."}`,
		},
	} {
		kind, err := kinds.For(schema.ParseGroupResource(c.resource), nil)
		if err != nil {
			t.Fatal(err)
		}
		c.leaving.Target = "east"
		original := fromYAML(t, c.before)
		if diff := cmp.Diff(fromYAML(t, c.after), Released(kind, original, c.leaving)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
		if diff := cmp.Diff(fromYAML(t, c.before), original); diff != "" {
			t.Errorf("%s: the argument has changed:\n%s", name, diff)
		}
	}
}
