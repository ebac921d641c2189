package pods

import (
	"cmp"
	"context"
	"slices"

	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/kcp-syncer/syncer/internal/isolation/enforce"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

var priorityClasses = schedulingv1.SchemeGroupVersion.WithResource("priorityclasses")

// Rule applies a workspace's Policy to its copies.
type Rule struct {
	policy Policy
	// classes are the cluster's. It is nil where the default class need not be known, or may not be.
	classes *apply.Client
}

// Setup holds a workspace's Pods to its Policy.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, copies enforce.Copies) *Rule {
	r := &Rule{policy: PolicyOf(views.Translator)}
	if r.policy.PriorityClasses != nil && !views.Scope.OperatorsNamespaces {
		r.classes = new(views.Cluster.Whole(ctx, priorityClasses))
		views.Health.Require(ctx, *r.classes)
	}
	enforce.Setup(ctx, views, reporter, copies, r)
	return r
}

// Withholds reports whether an object of the cluster is a PriorityClass that the workspace may not use.
func (r *Rule) Withholds(ref workspace.Ref) bool {
	return ref.Resource == priorityClasses.GroupResource().String() && !r.policy.AllowsClass(ref.Name)
}

// Covers is that of enforce.Rule.
func (r *Rule) Covers(resource *workspace.Resource) bool { return len(resource.PodSpecs) > 0 }

// Admit is that of enforce.Rule.
func (r *Rule) Admit(_ context.Context, p workspace.Proposal) error {
	policy, err := r.current()
	if err != nil {
		return err
	}
	if p.Running == nil {
		return enforce.Refuse(policy.Check(p.Kind.Kind, p.Want))
	}
	return enforce.Refuse(policy.CheckEdit(p.Kind.Kind, p.Want, p.Running.Content))
}

// Audit is that of enforce.Rule.
func (r *Rule) Audit(_ context.Context, resource *workspace.Resource, _ string, copied *apply.Object) error {
	policy, err := r.current()
	if err != nil || resource.RunOnce && translate.Finished(copied.Content) {
		return err
	}
	return enforce.Refuse(cmp.Or(policy.CheckSelected(resource.Kind, copied.Content), policy.Check(resource.Kind, copied.Content)))
}

// current returns the Policy with the cluster's default class. Of several, admission takes the lowest.
func (r *Rule) current() (Policy, error) {
	policy := r.policy
	if r.classes == nil {
		return policy, nil
	}
	var defaults []schedulingv1.PriorityClass
	for _, o := range r.classes.All() {
		if class := (schedulingv1.PriorityClass{}); o.Text("globalDefault") == "true" && o.Into(&class) == nil {
			defaults = append(defaults, class)
		}
	}
	if len(defaults) > 0 {
		policy.DefaultClass = slices.MinFunc(defaults, func(a, b schedulingv1.PriorityClass) int { return cmp.Compare(a.Value, b.Value) }).Name
	}
	return policy, workspace.Listed(*r.classes, "")
}
