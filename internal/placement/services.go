package placement

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// services warns of each Service here that selects the Pods of a workload in other clusters, which it cannot reach.
// Its keys are namespaces.
type services struct {
	*queue.Queue[string, struct{}]
	resources  *workspace.Resources
	namespaces watch.Store
	fleet      *Fleet
	remarks    *report.Remarks
	target     string
}

func newServices(views *workspace.Views, reporter *report.Reporter, fleet *Fleet) *services {
	s := &services{resources: views.Resources, namespaces: views.Upstream.Namespaces.Store, fleet: fleet, remarks: reporter.Remarks, target: views.Target.Name}
	s.Queue = report.ChoreQueue(reporter, 1, s.reconcile)
	return s
}

// originalChanged is told of each change upstream.
func (s *services) originalChanged(c workspace.ResourceChange) {
	isService := c.Resource.Name == kinds.Services
	if isService && !workspace.Holds(c.After, s.target) {
		s.remarks.Set(c.Ref(), api.ReasonElsewhere, "")
	}
	changedHands := c.CameOrWent() || !slices.Equal(c.Before.Finalizers, c.After.Finalizers)
	if (isService || changedHands && len(c.Resource.PodSpecs) > 0) && workspace.MirrorOf(c.Latest()) == nil && len(s.fleet.clusters()) != 1 {
		s.AddAfter(c.Namespace, time.Second)
	}
}

// reconcile looks at one namespace.
func (s *services) reconcile(ctx context.Context, namespace string, _ *queue.Turn[struct{}]) error {
	r := s.resources.Get(kinds.Services)
	if r == nil {
		return nil
	}
	ns := workspace.LabelOf(s.namespaces.Get("", namespace))
	held := slices.DeleteFunc(r.Upstream.In(namespace), func(o *watch.Object) bool { return !workspace.Holds(o, s.target) })
	if len(held) == 0 {
		return nil
	}
	away, err := s.away(ctx, namespace)
	if err != nil {
		return err
	}
	for _, o := range held {
		var message string
		// One that is on its way out is part of a move.
		if away != nil && workspace.LabelOf(o).Or(ns).Includes(s.target) {
			service, err := r.Upstream.Load(ctx, o)
			if err != nil {
				return err
			}
			selector, _, _ := unstructured.NestedStringMap(service.Content.Object, "spec", "selector")
			if i := slices.IndexFunc(away, func(t template) bool { return len(selector) > 0 && labels.Set(selector).AsSelector().Matches(t.labels) }); i >= 0 {
				message = away[i].words + ", and a Service reaches only the Pods of its own cluster: place the two together"
			}
		}
		s.remarks.Set(workspace.Ref{Resource: r.Name, Namespace: namespace, Name: o.Name}, api.ReasonElsewhere, message)
	}
	return nil
}

// template is that of some Pods.
type template struct {
	labels labels.Set
	words  string
}

// away returns the templates of the workloads that run only in other clusters, and are not on their way here.
func (s *services) away(ctx context.Context, namespace string) (found []template, _ error) {
	ns := workspace.LabelOf(s.namespaces.Get("", namespace))
	for _, r := range s.resources.All() {
		for _, o := range r.Upstream.In(namespace) {
			holders, label := api.Holders(o.Finalizers), workspace.LabelOf(o).Or(ns)
			coming := label.Includes(s.target) && !slices.ContainsFunc(holders, label.Includes)
			if len(r.PodSpecs) == 0 || len(holders) == 0 || slices.Contains(holders, s.target) || coming || o.Deleting || workspace.MirrorOf(o) != nil {
				continue
			}
			whole, err := r.Upstream.Load(ctx, o)
			if err != nil {
				return nil, err
			} else if label.Includes(s.target) && !isSingle(r, whole.Content) {
				continue
			}
			specs, _ := podspec.Find(whole.Content.Object, r.PodSpecs) // Its own cluster says what is wrong with them.
			for _, match := range specs {
				pods, _, _ := unstructured.NestedStringMap(match.Metadata, "labels")
				found = append(found, template{pods, fmt.Sprintf("the Pods of %s/%s run in %s", r.Name, o.Name, strings.Join(holders, " and "))})
			}
		}
	}
	slices.SortFunc(found, func(a, b template) int { return cmp.Compare(a.words, b.words) })
	return found, nil
}
