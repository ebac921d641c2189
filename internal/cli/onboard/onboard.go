// Package onboard is the controller that registers a home's clusters in every workspace that they select, and keeps them so. It
// talks only to kcp, and keeps no state but what it can read back.
//
// home.go caches the home, and forest.go follows the trees of workspaces. Each workspace is one key of a queue (member.go), so a
// broken workspace holds up no other. exports.go keeps the export, and summary.go the status of the home's SyncTargets.
package onboard

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/cli/export"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/leader"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/probe"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/version"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

const (
	// fileInterval is the time between two looks at the files.
	fileInterval = 2 * time.Second
	// After an outage, this many watches list at a time, not counting one that has taken listTime.
	listsAtOnce = 32
	listTime    = 2 * time.Second
)

// Options are the controller's settings. All else is in the home.
type Options struct {
	// Home is an administrator's access to the home, and to all workspaces below its clusters' paths.
	Home connect.Source
	// WebhookURL and WebhookCAFile say how kcp reaches and verifies the gateway's listener for webhooks.
	WebhookURL, WebhookCAFile string
	// Listen is the address of the probes. Empty means none.
	Listen string
}

// Run works while it holds the home's Lease, until the context ends. Trouble with kcp it logs, and waits out.
func Run(ctx context.Context, o Options) error {
	if err := (export.Settings{WebhookURL: o.WebhookURL, WebhookCAFile: o.WebhookCAFile}).Validate(); err != nil {
		return err
	}
	server, err := connect.Open(o.Home)
	if err != nil {
		return err
	}
	defer server.Close()
	server.Recovery = watch.NewRecovery(server.Probe, pace.NewLobby(listsAtOnce, listTime))
	election, err := leader.New(ctx, server, api.OnboardName, api.OnboardName)
	if err != nil {
		return err
	}
	if o.Listen != "" {
		stop, err := probe.Serve(o.Listen, probe.Routes{Ready: election.Trouble})
		if err != nil {
			return err
		}
		defer stop()
	}
	notices := notice.New(klog.FromContext(ctx))
	go wait.UntilWithContext(ctx, func(context.Context) {
		if change, err := server.Reload(); err != nil {
			notices.Post(err)
		} else if change == connect.Moved {
			notices.Post(errors.New("upstream: the kubeconfig now has another URL: restart onboard to use it"))
		}
	}, fileInterval)

	var id address
	if wait.PollUntilContextCancel(ctx, queue.ServerRetry, true, func(ctx context.Context) (bool, error) {
		if id, err = prepareHome(ctx, server); err != nil && ctx.Err() == nil {
			notices.Post(server.Explain(err))
		}
		return err == nil, nil
	}) != nil {
		return nil // It was stopped while it waited.
	}
	klog.FromContext(ctx).Info("Starting", "version", version.String(), "home", id.path)
	return election.Run(ctx, func(ctx context.Context) error {
		newController(ctx, server, id, o, notices).run(ctx)
		return nil
	})
}

// address names the home in both ways.
type address struct{ name, path string }

// prepareHome makes the home serve this release's SyncTargets and Placements, and gives it the Namespace for the Lease.
func prepareHome(ctx context.Context, server *connect.Server) (address, error) {
	ctx, cancel := context.WithTimeout(ctx, queue.Timeout)
	defer cancel()
	name, path, err := workspace.Locate(ctx, server)
	if err != nil {
		return address{}, err
	}
	if err := publisher.New(publisher.NewSource(nil), server.REST, false).InstallOwn(ctx); err != nil {
		return address{}, err
	}
	namespaces := newClient(server, workspace.Namespaces, watch.Config{})
	if have, err := namespaces.Fetch(ctx, "", api.OnboardName); have != nil || err != nil {
		return address{name, path}, err
	}
	_, err = apply.CreateTyped(ctx, namespaces, &corev1.Namespace{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: api.OnboardName},
	})
	if apierrors.IsAlreadyExists(err) {
		err = nil // Another replica was first.
	}
	return address{name, path}, err
}

// controller is one term of the leader.
type controller struct {
	home    *home
	forest  *forest
	members *members
	exports *exports
	summary *summary
}

func newController(ctx context.Context, server *connect.Server, id address, o Options, notices *notice.Board) *controller {
	c := &controller{home: newHome(ctx, server, id, notices)}
	c.forest = newForest(ctx, c.home)
	c.exports = newExports(ctx, c.home, o)
	c.members = newMembers(ctx, c.home, c.forest, c.exports)
	c.summary = newSummary(ctx, c.home, c.forest, c.members, c.exports)
	return c
}

func (c *controller) run(ctx context.Context) {
	c.home.start(ctx)
	queue.Group{c.members, c.exports, c.summary, newExpiry(ctx, c.home)}.Run(ctx)
}

var marks = watch.Marks{Labels: []string{api.LabelCredential}, Annotations: []string{api.AnnotationReport, api.AnnotationFromHome}, FieldManager: api.FieldManager + "-onboard"}

func newClient(server *connect.Server, resource schema.GroupVersionResource, config watch.Config) apply.Client {
	config.Endpoint = watch.Endpoint{Resource: resource, Marks: marks}
	return apply.New(server, config)
}

// decode returns nil for nil, and for a malformed object, which a tenant can store by changing its CRDs.
func decode[T any](o *watch.Object) *T {
	typed := new(T)
	if o == nil || o.Into(typed) != nil {
		return nil
	}
	return typed
}
