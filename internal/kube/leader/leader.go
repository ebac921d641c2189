// Package leader lets one replica work at a time, by a Lease.
package leader

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	coordinationapi "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/notice"
)

// A standby takes over within leaseDuration and two jittered retries of a crash, and one retry of a clean stop.
const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = time.Second
)

// Handover is the time in which a standby, if there is one, has taken a Lease that was given up.
const Handover = 5 * retryPeriod

// Held reports whether some replica has renewed a Lease lately. It allows for a handover, and for clocks that differ.
func Held(lease *coordinationapi.Lease, now time.Time) bool {
	return ptr.Deref(lease.Spec.HolderIdentity, "") != "" && lease.Spec.RenewTime != nil && now.Sub(lease.Spec.RenewTime.Time) < 4*leaseDuration
}

// Election is one replica's part in it.
type Election struct {
	resourcelock.Interface
	leases  coordinationv1.LeaseInterface
	name    string
	cluster *connect.Server
	notices *notice.Board
	trouble atomic.Pointer[error]
}

// New prepares for an election by the Lease of that namespace and name.
func New(ctx context.Context, cluster *connect.Server, namespace, name string) (*Election, error) {
	config := rest.CopyConfig(cluster.Config)
	config.RateLimiter = nil // A busy agent must not lose its Lease to its own limit.
	client, err := coordinationv1.NewForConfigAndClient(config, cluster.HTTP)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	e := &Election{leases: client.Leases(namespace), name: name, cluster: cluster, notices: notice.New(klog.FromContext(ctx)), Interface: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Client: client,
		LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + rand.String(6)},
	}}
	e.trouble.Store(new(errors.New("the Lease has not been read yet")))
	return e, nil
}

// Trouble says why the replica cannot take part.
func (e *Election) Trouble() error { return *e.trouble.Load() }

// HeldByOther reports whether another replica has the Lease. It is for after Run, and safe for concurrent use.
func (e *Election) HeldByOther(ctx context.Context) (bool, error) {
	lease, err := e.leases.Get(ctx, e.name, metav1.GetOptions{})
	if err != nil {
		return false, e.cluster.Explain(err)
	}
	holder := lease.Spec.HolderIdentity
	return holder != nil && *holder != "" && *holder != e.Identity(), nil
}

// Get reads the Lease.
func (e *Election) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := e.Interface.Get(ctx)
	if !apierrors.IsNotFound(err) {
		e.note(err)
	}
	return record, raw, err
}

// Create makes the Lease.
func (e *Election) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	err := e.Interface.Create(ctx, record)
	if !apierrors.IsAlreadyExists(err) {
		e.note(err)
	}
	return err
}

func (e *Election) note(err error) {
	if err = e.cluster.Explain(err); err != nil && !errors.Is(err, context.Canceled) {
		e.notices.Post(err)
	}
	e.trouble.Store(&err)
}

// Run calls work for each term that the replica wins, until the context ends or work fails. A replica that
// loses the Lease, as in an outage of the cluster, stands again.
func (e *Election) Run(ctx context.Context, work func(context.Context) error) error {
	for ctx.Err() == nil {
		if err := e.term(ctx, work); err != nil {
			return err
		}
	}
	return nil
}

func (e *Election) term(ctx context.Context, work func(context.Context) error) error {
	won, over := make(chan context.Context, 1), make(chan struct{})
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: e, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { won <- leading },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	// The Lease is renewed until the work has stopped, and only then given up.
	log := klog.FromContext(ctx)
	standing, resign := context.WithCancel(klog.NewContext(context.Background(), logr.Discard()))
	go func() { elector.Run(standing); close(over) }()
	defer func() { resign(); <-over; e.release(ctx) }()

	log.Info("Standing by", "lease", e.Describe(), "identity", e.Identity())
	select {
	case <-ctx.Done():
		return nil
	case leading := <-won:
		log.Info("Leading")
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		context.AfterFunc(leading, cancel)
		return work(ctx)
	}
}

// release spares the standby the wait for the Lease to run out.
func (e *Election) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if record, _, err := e.Interface.Get(ctx); err == nil && record.HolderIdentity == e.Identity() {
		record.HolderIdentity = ""
		_ = e.Update(ctx, *record) // Failing that, it runs out.
	}
}
