package report_test

import (
	"testing"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/report"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

func list(items ...string) []string { return items }

func TestRelay(t *testing.T) {
	const (
		event  = `Event pull {reason: Failed, involvedObject: {apiVersion: v1, kind: Pod, name: web, uid: cluster-web}}`
		mirror = `Pod web {metadata: {annotations: {kcp-syncer.dev/mirror: east/web/cluster-web}}}`
	)
	for name, c := range map[string]ct.Case{
		"about a copy, once":          {Upstream: list("Pod web"), Copies: list("Pod web"), Cluster: list(event), Writes: list("upstream create events/web.")},
		"about an earlier one":        {Upstream: list("Pod web"), Copies: list("Pod web {metadata: {uid: later}}"), Cluster: list(event)},
		"about a stranger":            {Upstream: list("Pod web"), Cluster: list("Pod web", event)},
		"about one that has a mirror": {Upstream: list(mirror), Cluster: list("Pod web", event)},
	} {
		t.Run(name, func(t *testing.T) {
			w := c.Start(t)
			ct.Reconcile(w, report.SetupRelay(t.Context(), w.Views, w.Reporter).Reconcile, report.Key{"shop", "pull"})
		})
	}
}

func TestWarnings(t *testing.T) {
	refused := queue.Problemf("Refused", "no")
	for name, c := range map[string]struct {
		ct.Case
		results []queue.Result
	}{
		"a failure that lasts": {ct.Case{Upstream: list("Pod web"), Writes: list("upstream create events/web.")}, []queue.Result{{Err: refused, Lasting: true}}},
		"a brief one":          {ct.Case{Upstream: list("Pod web")}, []queue.Result{{Err: refused}}},
		"one that is over":     {ct.Case{Upstream: list("Pod web")}, []queue.Result{{Err: refused, Lasting: true}, {}}},
		"one with no original": {ct.Case{}, []queue.Result{{Err: refused, Lasting: true}}},
	} {
		t.Run(name, func(t *testing.T) {
			w, ref := c.Start(t), ct.Ref("pods", "web")
			for _, result := range c.results {
				w.Reporter.Failures.Report("workload", ref, result)
			}
			w.Reporter.Failures.Report("mirror", ref, queue.Result{})
			w.Expect(w.Reporter.Warnings.Reconcile(t.Context(), ref, &queue.Turn[struct{}]{}))
		})
	}
}
