package show

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

const (
	lookUpEvery  = 5 * time.Minute
	lookUpWithin = 3 * time.Second
)

// Resolver says which name server a workspace's Pods get.
type Resolver interface {
	Translator(context.Context) (*translate.Translator, error)
	// OnSwitch calls a function whenever they are to get another.
	OnSwitch(context.Context, func())
}

// apiServer keeps the Service kubernetes, with its Endpoints and its EndpointSlice, in a workspace whose Services sync. They say where
// the workspace's Pods reach their API server, and go to no cluster.
type apiServer struct {
	views    *workspace.Views
	remarks  *report.Remarks
	resolver Resolver
	host     string
	port     int32

	// addresses are the host's, as they were last found. lookedUp is the time of the last attempt.
	addresses []netip.Addr
	lookedUp  time.Time
}

func setupAPIServer(ctx context.Context, views *workspace.Views, reporter *report.Reporter, resolver Resolver, server kubeconfig.Endpoint) {
	host, port, _ := server.Address()            // The Translator was made from it.
	number, _ := strconv.ParseUint(port, 10, 16) // So was this.
	a := &apiServer{views: views, remarks: reporter.Remarks, resolver: resolver, host: host, port: int32(number)}
	work := report.ObjectQueue(reporter, "show", 1, a.reconcile)
	addAll := func() {
		for _, resource := range kinds.APIServerResources {
			work.Add(workspace.Ref{Resource: resource, Namespace: metav1.NamespaceDefault, Name: api.APIServerService})
		}
	}
	views.Resources.Upstream.Add(ctx, func(change workspace.ResourceChange) {
		if change.Namespace == metav1.NamespaceDefault && change.Latest().Name == api.APIServerService {
			addAll()
		}
	})
	views.Resources.Published.Add(ctx, watch.Call[string](addAll))
	views.Target.Edits.Add(ctx, watch.Call[api.Switches](addAll))
	views.Upstream.Namespaces.OnChange(ctx, func(change watch.Change) {
		if change.Latest().Name == metav1.NamespaceDefault && change.CameOrWent() {
			addAll()
		}
	})
	resolver.OnSwitch(ctx, addAll)
}

func (a *apiServer) reconcile(ctx context.Context, ref workspace.Ref, turn *queue.Turn[struct{}]) error {
	r, services := a.views.Resources.Get(ref.Resource), a.views.Resources.Get(kinds.Services)
	if namespace := a.views.Upstream.Namespaces.Get("", ref.Namespace); r == nil || services == nil || !services.Synced || namespace == nil || namespace.Deleting {
		return nil
	}
	if err := queue.Worst(workspace.Listed(services.Upstream, ref.Namespace), workspace.Listed(r.Upstream, ref.Namespace)); err != nil {
		return err
	}
	w := writer{upstream: r.Upstream, target: a.views.Target, remarks: a.remarks}
	service := services.Upstream.Get(ref.Namespace, ref.Name)
	if _, shown := service.Mark(api.AnnotationClusters); service != nil && !shown || a.views.Target.Spec().Removing {
		return w.show(ctx, ref, nil) // A user's own Service has endpoints of its own.
	}
	var object any
	if r == services {
		translator, err := a.resolver.Translator(ctx)
		if err != nil || translator.DNS.Starting {
			return err
		}
		object = kubernetesService(translator.DNS.Address, a.port)
	} else {
		a.lookUp(ctx, turn)
		if len(a.addresses) == 0 && r.Upstream.Get(ref.Namespace, ref.Name) != nil {
			return nil // It keeps the addresses that were found earlier.
		}
		if object = kubernetesEndpoints(a.addresses, a.port); r.Name == kinds.EndpointSlices {
			object = kubernetesSlice(a.addresses, a.port)
		}
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	if err != nil {
		return err
	}
	return w.show(ctx, ref, &unstructured.Unstructured{Object: content})
}

// lookUp refreshes the addresses if that is due. It keeps those of one family, and prefers IPv4.
func (a *apiServer) lookUp(ctx context.Context, turn *queue.Turn[struct{}]) {
	turn.After(lookUpEvery)
	if time.Since(a.lookedUp) < lookUpEvery {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookUpWithin)
	defer cancel()
	a.lookedUp = time.Now()
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", a.host)
	if err != nil {
		return // Pods may know a name that the agent does not.
	}
	for i, address := range found {
		found[i] = address.Unmap()
	}
	slices.SortFunc(found, netip.Addr.Compare)
	family := familyOf(found[0])
	a.addresses = slices.DeleteFunc(slices.Compact(found), func(address netip.Addr) bool { return familyOf(address) != family })
}
