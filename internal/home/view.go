package home

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/rules/mailbox"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// mailboxView caches all that the agent may read in its home.
type mailboxView struct {
	server          *connect.Server
	name, namespace string
	notices         *notice.Board

	targets, secrets, reports apply.Client
	// target is nil while the home has none.
	target atomic.Pointer[api.SyncTarget]
	// changes hears of each change to the SyncTarget or a Secret, and of each list. orders hears only of a new spec.
	changes, orders watch.Listeners[struct{}]
}

func newMailboxView(ctx context.Context, server *connect.Server, name string, notices *notice.Board) *mailboxView {
	v := &mailboxView{server: server, name: name, namespace: mailbox.Namespace(name), notices: notices}
	client := func(resource schema.GroupVersionResource, config watch.Config) apply.Client {
		config.Resource, config.Marks = resource, watch.Marks{Annotations: []string{api.AnnotationReport, api.AnnotationUnselected}, FieldManager: api.FieldManager}
		c := apply.New(server, config)
		c.OnList(ctx, v.answered)
		return c
	}
	own := []watch.Scope{{Namespace: v.namespace}}
	v.targets = client(api.SyncTargets, watch.Config{Scopes: []watch.Scope{{Name: name}}})
	v.secrets = client(workspace.Secrets, watch.Config{Scopes: own, Selector: api.LabelCredential})
	v.reports = client(workspace.ConfigMaps, watch.Config{Scopes: own, MetadataOnly: true})
	v.targets.OnChange(ctx, v.targetChanged)
	v.secrets.OnChange(ctx, func(c watch.Change) {
		if !c.Listed { // The end of the list tells of them all.
			v.changes.Notify(struct{}{})
		}
	})
	return v
}

func (v *mailboxView) start(ctx context.Context) {
	for _, c := range []apply.Client{v.targets, v.secrets, v.reports} {
		c.Start(ctx)
	}
}

func (v *mailboxView) answered(err error) {
	if err != nil {
		v.notices.Post(v.server.Explain(err))
		return
	}
	v.changes.Notify(struct{}{})
	v.orders.Notify(struct{}{})
}

func (v *mailboxView) targetChanged(c watch.Change) {
	next := &api.SyncTarget{}
	if c.After == nil || c.After.Into(next) != nil || next.Spec.Workspaces == nil {
		next = nil
	}
	before := v.target.Swap(next)
	if before == nil || next == nil || before.Generation != next.Generation || before.Unregistering() != next.Unregistering() {
		v.changes.Notify(struct{}{})
		v.orders.Notify(struct{}{})
	}
}

// listed returns nil once the home has answered.
func (v *mailboxView) listed() error {
	return cmp.Or(v.targets.Listed(""), v.secrets.Listed(v.namespace), v.reports.Listed(v.namespace))
}

// entry returns what onboard has left for a workspace, or nil.
func (v *mailboxView) entry(logicalCluster string) *mailbox.Entry {
	var secret corev1.Secret
	if o := v.secrets.Get(v.namespace, mailbox.SecretName(logicalCluster)); o == nil || o.Into(&secret) != nil {
		return nil
	}
	return mailbox.Read(&secret)
}

// switchesFor takes a nil view.
func (v *mailboxView) switchesFor(logicalCluster string) *api.Switches {
	if v == nil {
		return nil
	}
	target, entry := v.target.Load(), v.secrets.Get(v.namespace, mailbox.SecretName(logicalCluster))
	if target == nil || entry == nil {
		return nil
	}
	switches := target.Spec.Switches
	if _, unselected := entry.Mark(api.AnnotationUnselected); unselected {
		switches.Draining = true
	}
	return &switches
}

// paused reports whether the home forbids changes to the cluster's workloads.
func (v *mailboxView) paused() bool {
	target := v.target.Load()
	return target != nil && target.Spec.Paused
}

// exports takes a nil view.
func (v *mailboxView) exports(resource schema.GroupResource) apibinding.Export {
	if v == nil {
		return ""
	}
	target := v.target.Load()
	onDemand := resource == api.Rosters.GroupResource() || resource == api.ClusterReports.GroupResource()
	if target == nil || onDemand || slices.Contains(target.Spec.Workspaces.LeaveOut, resource.String()) {
		return ""
	}
	return apibinding.Export(target.Spec.Workspaces.Export)
}

// report writes one of the agent's ConfigMaps, provided that it is still as it was read. over is nil for a new one.
func (v *mailboxView) report(ctx context.Context, name, annotation string, content []byte, over *watch.Object) error {
	report := corev1apply.ConfigMap(name, v.namespace).
		WithLabels(map[string]string{api.LabelReport: v.name}).WithAnnotations(map[string]string{api.AnnotationReport: annotation})
	if content != nil {
		report.WithBinaryData(map[string][]byte{mailbox.OfferKey: content})
	}
	if over != nil {
		report.WithResourceVersion(over.ResourceVersion)
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(report)
	if err == nil {
		_, err = v.reports.Apply(ctx, &unstructured.Unstructured{Object: object}, over)
	}
	return err
}
