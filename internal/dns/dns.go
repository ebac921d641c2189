// Package dns gives a workspace's Pods the name server, by which web.shop resolves although the cluster's namespace is shop-ORIGIN.
//
// All of an agent's workspaces share one name server, which runs beside the agent (package server). It tells the workspaces apart
// by port. So each workspace has a Service in the agent's namespace that leads to a port of its own, and Pods get that Service's
// address in their dnsConfig. The agent makes the Service once the name server is ready. Running Pods hold the address, so the agent
// never deletes the Service, and only changes where it leads.
//
// The observer gathers the facts, decide.go says what follows from them, the keeper writes the Service, and policies lets Pods
// reach its port.
package dns

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// Resolver says which name server a workspace's Pods are to get.
type Resolver struct{ observer *observer }

// Setup keeps a workspace's Service until the context ends. server returns the URL at which the workspace's Pods reach kcp.
func Setup(ctx context.Context, views *workspace.Views, reporter *report.Reporter, cluster *Cluster, server func() string) Resolver {
	o := &observer{cluster: cluster, translator: views.Translator, former: func() (string, error) { return formerAddress(views) }}
	if views.Translator.Same {
		o.current.Store(views.Translator)
		return Resolver{o}
	}
	p := &policies{observer: o, view: views.Cluster.View(ctx, workspace.NetworkPolicies), pods: views.Cluster.Pods, target: views.Target}
	k := &keeper{observer: o, policies: p, target: views.Target, server: server, log: klog.FromContext(ctx), reported: reporter.Status.Changed}
	service, namespaces := report.ChoreQueue(reporter, 1, k.reconcile), report.ChoreQueue(reporter, 1, p.reconcile)
	checkService := func() { service.Add(struct{}{}) }
	checkAll := func() {
		checkService()
		for _, namespace := range p.namespaces() {
			namespaces.Add(namespace)
		}
	}

	views.Health.Require(ctx, cluster.services.Client, cluster.pods)
	views.Health.Follow(ctx, p.view.Client)
	cluster.onChange(ctx, checkAll, views.Translator.Origin, api.SharedDNS(views.Translator.Target))
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](checkAll))
	p.view.OnChange(ctx, func(change workspace.Change) {
		if restrictsEgress(change.Before) || restrictsEgress(change.After) {
			namespaces.Add(change.Namespace)
			checkService()
		}
	})
	if views.Scope.OperatorsNamespaces {
		p.pods.OnChange(ctx, func(change workspace.Change) {
			if change.After == nil && views.Target.Spec().Removing {
				namespaces.Add(change.Namespace)
			}
		})
	}
	reporter.Status.AddPart(func(d *report.Draft) {
		condition := k.condition.Load()
		if condition == nil { // Until the first look, the condition stays as it is, so that a restart writes nothing.
			condition = meta.FindStatusCondition(d.Target.Status.Conditions, api.ConditionNameServer)
		}
		if condition != nil && State(condition.Reason) != absent {
			d.AddCondition(*condition)
		}
	})
	checkAll()
	return Resolver{o}
}

// Translator returns the workspace's Translator, with the name server as it is now. The caller must not change it.
func (r Resolver) Translator(context.Context) (*translate.Translator, error) {
	if current := r.observer.current.Load(); current != nil {
		return current, nil
	}
	_, err := r.observer.observe()
	return r.observer.current.Load(), err
}

// OnSwitch calls a function whenever the workspace's copies are to get other DNS settings.
func (r Resolver) OnSwitch(ctx context.Context, switched func()) {
	r.observer.changes.Add(ctx, watch.Call[translate.DNS](switched))
}
