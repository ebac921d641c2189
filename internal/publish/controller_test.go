package publish

import (
	"context"
	"errors"
	"testing"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

// outcome stands in for a Publisher.
type outcome struct {
	served publisher.Served
	err    error
}

func (o outcome) Ensure(context.Context, catalog.API) (publisher.Served, error) {
	return o.served, o.err
}
func (outcome) CheckTypes(context.Context, catalog.API) error { return nil }
func (outcome) Refresh()                                      {}

func TestReconcile(t *testing.T) {
	const name = "deployments.apps"
	for title, c := range map[string]struct {
		ct.Case
		paths    []string
		failure  error
		replaced bool
	}{
		"as it was":            {},
		"with other paths":     {paths: []string{"spec.other"}, replaced: true},
		"with malformed paths": {Case: ct.Case{Err: "pod-spec-paths"}, paths: []string{"spec["}},
		"not published":        {Case: ct.Case{Err: "refused"}, failure: errors.New("refused")},
	} {
		t.Run(title, func(t *testing.T) {
			w := c.Start(t)
			before := w.Resources.Get(name)
			served := before.Served
			served.PathAnnotations = c.paths
			ct.Reconcile(w, newController(t.Context(), w.Views, w.Reporter, outcome{served, c.failure}).reconcile, name)
			if after := w.Resources.Get(name); (after != before) != c.replaced || len(after.PodSpecs) != 1+len(after.Served.PathAnnotations) {
				t.Errorf("it runs with the paths %v", after.PodSpecs)
			}
			if health := w.Health.Of(name); c.Err != "" && health == nil {
				t.Error("the failure does not show in its health")
			}
		})
	}
}
