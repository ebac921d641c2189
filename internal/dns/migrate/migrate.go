// Package migrate is the part of `syncer register --upgrade` that prepares the name servers of an earlier release for this
// release's agent.
//
// An earlier release gave some workspaces a CoreDNS of their own. Their Services cannot move while register runs, because the
// shared name server may only come with the manifests that register prints, or with the next helm upgrade. So the agent moves
// each Service once that is safe, and this package does beforehand what takes an administrator's rights.
package migrate

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

const fieldManager = api.FieldManager + "-register"

// migration is that of one installed agent.
type migration struct {
	cluster           *connect.Server
	namespace, target string
	dryRun            bool
	say               func(format string, args ...any)
}

// Run is for an agent that is to have a name server. It writes nothing where there is nothing to migrate, and can be run again.
func Run(ctx context.Context, cluster *connect.Server, options config.Options, dryRun bool, say func(format string, args ...any)) error {
	m := migration{cluster: cluster, namespace: options.AgentNamespace, target: options.SyncTargetName, dryRun: dryRun, say: say}
	return m.run(ctx, m.dropUnusedCoreDNS, m.handOverCoreDNS, m.spareWorkspacesWithoutNameServer)
}

// RunWithoutNameServer is Run for an agent that is to have none. A CoreDNS that Pods use stays as it is.
func RunWithoutNameServer(ctx context.Context, cluster *connect.Server, options config.Options, dryRun bool, say func(format string, args ...any)) error {
	m := migration{cluster: cluster, namespace: options.AgentNamespace, target: options.SyncTargetName, dryRun: dryRun, say: say}
	return m.run(ctx, m.dropUnusedCoreDNS, m.spareWorkspacesWithoutNameServer)
}

func (m migration) run(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return fmt.Errorf("migrating the name servers in the namespace %s, where --to-kubeconfig must be allowed to write: %w", m.namespace, m.cluster.Explain(err))
		}
	}
	return nil
}

// list returns the objects in a namespace that match a label selector.
func list[T any](ctx context.Context, m migration, resource schema.GroupVersionResource, namespace, selector string) ([]T, error) {
	found, err := m.cluster.Dynamic.Resource(resource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	items := make([]T, len(found.Items))
	for i, item := range found.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &items[i]); err != nil {
			return nil, err
		}
	}
	return items, nil
}

// apply writes a typed object into the agent's namespace, unless this is a dry run.
func (m migration) apply(ctx context.Context, resource schema.GroupVersionResource, kind string, object metav1.Object) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil || m.dryRun {
		return err
	}
	u := &unstructured.Unstructured{Object: content}
	u.SetGroupVersionKind(resource.GroupVersion().WithKind(kind))
	_, err = m.cluster.Dynamic.Resource(resource).Namespace(m.namespace).Apply(ctx, u.GetName(), u, metav1.ApplyOptions{FieldManager: fieldManager, Force: true})
	return err
}

// report tells the user of a change, in words that also fit a dry run.
func (m migration) report(format string, args ...any) {
	if m.dryRun {
		format = "Dry run: " + format
	}
	m.say(format, args...)
}
