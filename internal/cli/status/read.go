package status

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/pager"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

// snapshot is all that a report rests on.
type snapshot struct {
	// namespace is the only one that was read, if any. blind says that its user may not read the SyncTargets.
	namespace string
	blind     bool

	targets    []api.SyncTarget
	placements []api.Placement
	workloads  []workload
	moves      moves
	rollouts   []Problem
	warned     []Problem // the latest Warning Event of each object and target
	unread     []string
}

// workload is an object that labels place. Its Target is its own label, or else its Namespace's.
type workload struct {
	Object
	labelled bool
	// placement is the one that chooses its clusters, and chosen are those.
	placement string
	chosen    []string
	follows   bool // a claim without a label of its own goes where the workloads that name it go
	holders   []string
}

type reader struct {
	snapshot
	server *connect.Server
	served *catalog.Catalog
	// living has, for each resource that was listed, the UIDs of its objects.
	living map[string]map[types.UID]bool
}

// Read reports on a workspace, or on one namespace of it. It writes nothing, and reads no Secret.
func Read(ctx context.Context, server *connect.Server, namespace string) (Report, error) {
	r := &reader{snapshot: snapshot{namespace: namespace, moves: moves{}}, server: server, living: map[string]map[types.UID]bool{}}
	for _, step := range []func(context.Context) error{r.discover, r.readTargets, r.readPlacements, r.readWorkloads, r.readEvents} {
		if err := step(ctx); err != nil {
			return Report{}, server.Explain(err)
		}
	}
	if i := slices.IndexFunc(r.targets, func(t api.SyncTarget) bool { return t.Spec.Workspaces != nil && t.FromHome().Home == "" }); i >= 0 {
		return Report{}, fmt.Errorf("this workspace is the home of %s, and runs no workloads: add --under %s", r.targets[i].Name, r.targets[i].Spec.Workspaces.Under)
	}
	return r.judge(time.Now()), nil
}

func (r *reader) discover(ctx context.Context) (err error) {
	r.served, err = catalog.Discover(ctx, r.server.Config, r.server.HTTP)
	return err
}

func (r *reader) readTargets(ctx context.Context) error {
	list, err := r.server.Dynamic.Resource(api.SyncTargets).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil // No agent has been here yet.
	} else if r.blind = apierrors.IsForbidden(err); r.blind && r.namespace != "" {
		return nil
	} else if r.blind {
		return errors.New("you may not list the SyncTargets of this workspace: with rights in one namespace only, give --namespace")
	} else if err != nil {
		return err
	}
	r.targets, err = decode[api.SyncTarget](list)
	return err
}

func (r *reader) readPlacements(ctx context.Context) error {
	if r.blind {
		return nil
	}
	list, err := r.server.Dynamic.Resource(api.Placements).List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return r.tolerate(err)
	}
	r.placements, err = decode[api.Placement](list)
	return err
}

func decode[T any](list *unstructured.UnstructuredList) ([]T, error) {
	all := make([]T, len(list.Items))
	for i, item := range list.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &all[i]); err != nil {
			return nil, fmt.Errorf("upstream: the %s %s is malformed: %w", item.GetKind(), item.GetName(), err)
		}
	}
	return all, nil
}

// resources returns those of the default resources, and of any agent's, that the workspace serves.
func (r *reader) resources() map[string]schema.GroupVersionResource {
	names := config.Default().Resources
	for _, target := range r.targets {
		for _, resource := range target.Status.Resources {
			names = append(names, resource.Name)
		}
	}
	found := map[string]schema.GroupVersionResource{}
	for _, resource := range resources.Resolve(r.served.Resolve, config.Options{Resources: names}).All {
		// Where the workspace lacks services, that name would find another group's.
		if resource.Err == nil && slices.Contains(names, resource.Name) {
			found[resource.Name] = resource.GroupVersionResource
		} else if errors.Is(resource.Err, catalog.ErrUnavailable) {
			r.unread = append(r.unread, resource.Err.Error())
		}
	}
	return found
}

func (r *reader) readNamespaces(ctx context.Context) (map[string]placement.Label, error) {
	labels, resource := map[string]placement.Label{}, corev1.SchemeGroupVersion.WithResource(kinds.Namespaces)
	note := func(ns *metav1.PartialObjectMetadata) {
		labels[ns.Name] = placement.LabelIn(ns)
		r.moves.noteRecorded(kinds.Namespaces, ns)
		r.noteRollout(kinds.Namespaces, ns)
	}
	if r.namespace == "" {
		return labels, r.each(ctx, resource, note)
	}
	ns, err := r.server.Metadata.Resource(resource).Get(ctx, r.namespace, metav1.GetOptions{})
	if err == nil {
		note(ns)
	}
	return labels, err
}

func (r *reader) readWorkloads(ctx context.Context) error {
	namespaces, err := r.readNamespaces(ctx)
	if err != nil {
		return err
	}
	for name, resource := range r.resources() {
		kind, _ := kinds.For(resource.GroupResource(), nil) // Only settings can be wrong.
		if kind.Role == kinds.Dependency {
			continue
		}
		err := r.each(ctx, resource, func(o *metav1.PartialObjectMetadata) {
			w := locate(name, kind.Role, o, namespaces[o.Namespace])
			r.workloads = append(r.workloads, w)
			r.moves.noteRecorded(name, o)
			r.noteRollout(name, o)
			r.moves.noteHeld(w, placement.LabelIn(o), namespaces[o.Namespace])
		})
		if err := r.tolerate(err); err != nil {
			return err
		}
	}
	slices.Sort(r.unread)
	return nil
}

// locate reads no PodSpec, so a cluster's finalizer on a claim stands for a workload there that names it.
func locate(resource string, role kinds.Role, o *metav1.PartialObjectMetadata, namespace placement.Label) workload {
	own := placement.LabelIn(o)
	label := own.Or(namespace)
	ifNamed := placement.Object{Resource: resource, Name: o.Name, Role: role, Listed: true, Label: own, Namespace: namespace, Named: true}
	w := workload{holders: api.Holders(o.Finalizers), follows: placement.Decide("any", ifNamed) == placement.Follows}
	if (w.follows || !label.Set) && len(w.holders) > 0 {
		label = placement.On(w.holders[0])
	}
	if label.Removed() {
		label = placement.On(label.Placed().Primary(w.holders...))
	}
	w.Object, w.labelled = Object{Resource: resource, Namespace: o.Namespace, Name: o.Name, Target: label.Target}, label.Set
	if w.placement = label.Placement; w.placement != "" {
		w.chosen = label.Placed().Names()
	}
	return w
}

func (r *reader) each(ctx context.Context, resource schema.GroupVersionResource, visit func(*metav1.PartialObjectMetadata)) error {
	uids := map[types.UID]bool{}
	err := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return r.server.Metadata.Resource(resource).Namespace(r.namespace).List(ctx, options)
	}).EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		o := item.(*metav1.PartialObjectMetadata)
		uids[o.UID] = true
		visit(o)
		return nil
	})
	if err == nil {
		r.living[resource.GroupResource().String()] = uids
	}
	return err
}

// tolerate notes a list that this user may not read, or whose resource has just gone, and lets the rest go on.
func (r *reader) tolerate(err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		r.unread = append(r.unread, err.Error())
		return nil
	}
	return err
}

func (r *reader) readEvents(ctx context.Context) error {
	if !r.blind && !slices.ContainsFunc(r.targets, truncated) {
		return nil
	}
	client, err := corev1client.NewForConfigAndClient(r.server.Config, r.server.HTTP)
	if err != nil {
		return err
	}
	list, err := client.Events(r.namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning})
	if err != nil {
		return r.tolerate(err)
	}
	slices.SortStableFunc(list.Items, func(a, b corev1.Event) int { return b.LastTimestamp.Compare(a.LastTimestamp.Time) })
	seen := map[Object]bool{}
	for _, event := range list.Items {
		if o, ok := r.subject(event); ok && !seen[o] {
			seen[o] = true
			message := strings.TrimPrefix(event.Message, "Cluster "+o.Target+": ")
			r.warned = append(r.warned, Problem{Object: o, Reason: event.Reason, Message: message, FromEvent: true})
		}
	}
	return nil
}

// subject returns the object of an agent's Event, unless that object is known to be gone.
func (r *reader) subject(event corev1.Event) (Object, bool) {
	about := event.InvolvedObject
	kind := about.GroupVersionKind()
	a, err := r.served.Resolve(kind.Kind + "." + kind.Version + "." + kind.Group)
	if err != nil || event.Source.Component != api.FieldManager {
		return Object{}, false
	}
	o := Object{Resource: a.GroupResource().String(), Namespace: about.Namespace, Name: about.Name, Target: event.Source.Host}
	uids, listed := r.living[o.Resource]
	return o, !listed || uids[about.UID]
}
