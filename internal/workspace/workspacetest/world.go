package workspacetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/metrics"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/sync/deletion"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

var served = catalog.Builtin().With(
	catalog.API{GroupVersionResource: workspace.Namespaces, Kind: "Namespace"},
	catalog.API{GroupVersionResource: workspace.CRDs, Kind: "CustomResourceDefinition"},
	catalog.API{GroupVersionResource: api.Placements, Kind: "Placement"},
	catalog.API{GroupVersionResource: api.ClusterReports, Kind: "ClusterReport"},
	catalog.API{GroupVersionResource: api.SyncTargets, Kind: api.SyncTargetKind},
	catalog.API{GroupVersionResource: schema.GroupVersionResource{Group: "core.kcp.io", Version: "v1alpha1", Resource: "logicalclusters"}, Kind: "LogicalCluster"},
	catalog.API{GroupVersionResource: webhook.Resources[webhook.Validating], Kind: webhook.Validating},
	catalog.API{GroupVersionResource: webhook.Resources[webhook.Mutating], Kind: webhook.Mutating},
)

// Deleting is for an object's metadata.
const Deleting = `deletionTimestamp: "2026-01-01T00:00:00Z"`

// Object reads a kind, a name, and optionally the rest in YAML. An object's UID is upstream-NAME or cluster-NAME
// unless it has another.
func Object(text string) (*unstructured.Unstructured, error) {
	words := strings.SplitN(text+" ", " ", 3)
	found, err := served.Resolve(words[0])
	if err != nil {
		return nil, err
	}
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(cmp.Or(strings.TrimSpace(words[2]), "{}")), &u.Object); err != nil {
		return nil, fmt.Errorf("%s: %w", text, err)
	}
	u.SetGroupVersionKind(found.GroupVersion().WithKind(found.Kind))
	if u.SetName(words[1]); found.Namespaced {
		u.SetNamespace("shop")
	}
	return u, nil
}

func markAsCopy(u *unstructured.Unstructured) {
	_ = unstructured.SetNestedField(u.Object, Origin, "metadata", "labels", api.LabelOrigin)
	if u.GetAnnotations()[api.AnnotationUpstreamUID] == "" {
		_ = unstructured.SetNestedField(u.Object, "upstream-"+u.GetName(), "metadata", "annotations", api.AnnotationUpstreamUID)
	}
	u.SetManagedFields(append(u.GetManagedFields(), metav1.ManagedFieldsEntry{
		Manager: api.FieldManager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: u.GetAPIVersion(),
		FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(`{"f:metadata": {}}`),
	}))
}

func (w *World) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *World) newSide(name string) *memory {
	return &memory{side: name, objects: map[place]*unstructured.Unstructured{}, written: func(line string) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.writes = append(w.writes, strings.ReplaceAll(line, "shop-"+Origin, "shop"))
	}}
}

// put takes "-KIND NAME" for the removal of an object.
func (w *World) put(m *memory, text string, mark func(*unstructured.Unstructured)) {
	text, remove := strings.CutPrefix(text, "-")
	u, err := Object(text)
	w.must(err)
	if mark(u); m.side == "cluster" && u.GetKind() == "Namespace" {
		u.SetName(u.GetName() + "-" + Origin)
	} else if m.side == "cluster" {
		u.SetNamespace("shop-" + Origin)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.store(u); remove {
		delete(m.objects, placeOf(u))
	}
}

func (w *World) connect(m *memory) *connect.Server {
	s := &connect.Server{Config: &rest.Config{Host: "https://" + m.side + ".invalid", QPS: -1}, HTTP: &http.Client{Transport: m}}
	var err error
	s.REST, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(s.Config), s.HTTP)
	w.must(err)
	s.Dynamic = dynamic.New(s.REST)
	s.Metadata, err = metadata.NewForConfigAndClient(s.Config, s.HTTP)
	w.must(err)
	return s
}

// Fill starts a cache, and returns after its first attempt to list.
func Fill(ctx context.Context, cache apply.Client) {
	tried := make(chan struct{})
	done := sync.OnceFunc(func() { close(tried) })
	cache.OnList(ctx, func(error) { done() })
	cache.Start(ctx)
	<-tried
}

func (w *World) startCaches(ctx context.Context, upstream, cluster *connect.Server) {
	options := config.Default()
	options.SyncTargetName, options.ServeOnly, options.Show = "east", nil, nil
	wanted := resources.Resolve(served.Resolve, options)
	translator, err := translate.New(options, options.WithDefaults(config.Workspace{}), translate.Upstream{Name: logicalcluster.NewPath("team"), DefaultOrigin: Origin, Server: Endpoint})
	w.must(err)
	notices := notice.New(logr.Discard())
	w.Views = workspace.New(ctx, workspace.Config{
		Translator: translator, UID: "upstream-cluster", Notices: notices,
		Target: workspace.NewTarget(upstream, "east", "this-cluster", func(err error) { w.Ended = err }),
		Caches: &workspace.Caches{
			Server: cluster, Options: &options, Wanted: func() resources.Set { return wanted }, Serves: func(string) bool { return true }, Start: Fill,
		},
	})
	for _, cache := range []apply.Client{w.Upstream.Namespaces, w.Upstream.Accounts, w.Upstream.CRDs, w.Target.Client} {
		Fill(ctx, cache)
	}
	w.must(w.Target.Accept(w.Target.Client.Get("", "east")))
	w.Reporter = report.Setup(ctx, w.Views, metrics.New(nil), notices, func(_ context.Context, write func(*workspace.SyncTarget) error) error {
		return write(w.Target.Get())
	})
	w.Needs = &needs.Graph{QueueOf: func(ref workspace.Ref) needs.Queue { return outcome{w.row.Outcomes[ref.Resource]} }}
	w.Usage, w.Confirm = needs.NewUsage(ctx, w.Views, w.Needs), deletion.NewConfirm(w.Views, w.Needs)
	w.Deleter = deletion.NewDeleter(ctx, w.Views, w.Reporter.Remarks)
	for _, r := range append(resources.Resolve(served.Resolve, config.Options{ServeOnly: []string{kinds.ConfigMaps, kinds.Secrets}}).All, wanted.All...) {
		w.startResource(ctx, r)
	}
}

func (w *World) startResource(ctx context.Context, wanted resources.Resource) {
	if wanted.Name == w.row.Unpublished {
		w.Resources.SetOutcome(wanted.Name, errors.New("upstream is failing"))
		return
	}
	kind, err := kinds.For(wanted.GroupResource(), nil)
	w.must(err)
	r := &workspace.Resource{
		Kind: kind, Name: wanted.Name, Synced: wanted.Synced, Mirrored: wanted.Mirrored,
		Served: publisher.Served{
			GroupVersionResource: wanted.GroupVersionResource, Kind: wanted.Kind, UpstreamStatus: wanted.Status, ClusterStatus: wanted.Status,
			ServerSideApplyOnly: true, // Lists have no schema here.
		},
		Cluster: w.Cluster.View(ctx, wanted.GroupVersionResource),
		Upstream: workspace.NewClient(w.Upstream.Server, wanted.GroupVersionResource, watch.Config{
			Note: func(o *watch.Object) []string { return workspace.Note(kind, o) },
		}),
	}
	Fill(ctx, r.Upstream)
	w.Resources.Set(ctx, r.Name, r)
	w.Resources.SetOutcome(r.Name, nil)
}

// outcome stands in for another controller's queue.
type outcome struct{ err error }

func (outcome) Add(workspace.Ref)                        {}
func (outcome) AddAfter(workspace.Ref, time.Duration)    {}
func (o outcome) Outcome(workspace.Ref, time.Time) error { return o.err }
