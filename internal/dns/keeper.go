package dns

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// keeper makes and keeps one workspace's Service. It never deletes it: that is left to the removal of the workspace.
type keeper struct {
	*observer
	policies *policies
	target   *workspace.Target
	log      klog.Logger
	// server is the URL at which the workspace's Pods reach kcp.
	server func() string
	// reported is called when the condition has changed.
	reported  func()
	condition atomic.Pointer[metav1.Condition]

	// pending is the next step, and since when it has been.
	pending step
	since   time.Time
}

func (k *keeper) reconcile(ctx context.Context, _ struct{}, turn *queue.Turn[struct{}]) error {
	f, err := k.observe()
	if err != nil {
		return err
	}
	if err := k.complete(ctx, &f); err != nil {
		k.report(f, err)
		return err
	}
	next := f.next()
	if spec := k.target.Spec(); spec.Paused || spec.Removing {
		next = rest
	} else if f.state() == Starting {
		k.beginWait()
		turn.After(longestWait - f.waited)
	}
	if next != k.pending {
		k.pending, k.since = next, time.Now()
	}
	if wait := next.delay() - time.Since(k.since); wait > 0 {
		turn.After(wait)
	} else {
		err = k.take(ctx, next, f)
	}
	k.report(f, err)
	return err
}

// complete adds the facts that only a step depends on.
func (k *keeper) complete(ctx context.Context, f *facts) (err error) {
	f.server = k.server()
	if f.service.Address == "" {
		return nil
	}
	f.portTaken = k.cluster.services.takenFrom(f.service.Origin, f.service.Claim())
	f.relayTaken = k.cluster.services.takenFrom(f.service.Origin, f.service.relay())
	if !f.moved() {
		f.blocked, err = k.policies.blocking(ctx, *f)
	}
	return err
}

func (k *keeper) take(ctx context.Context, next step, f facts) error {
	if next == rest {
		return nil
	}
	name := api.DNSName(k.translator.Origin)
	if next == deleteCoreDNS {
		if err := k.cluster.deleteDeployment(ctx, name); err != nil {
			return fmt.Errorf("deleting the Deployment %s, a CoreDNS that is no longer used: %w: run syncer register --upgrade, which allows that", name, err)
		}
		return nil
	}
	if next == create || next == restore {
		// `syncer unregister` deletes the SyncTarget before the Service, but a cache may show the two in the other order.
		if err := k.target.Confirm(ctx); err != nil {
			return err
		}
	}
	err := k.write(ctx, next, f)
	if next == restore && apierrors.IsInvalid(err) {
		k.forgetAddress() // Another Service has taken it.
	}
	if err != nil {
		return fmt.Errorf("writing the Service %s/%s: %w", k.cluster.namespace, name, err)
	}
	return nil
}

// write takes one of the steps that change the Service.
func (k *keeper) write(ctx context.Context, next step, f facts) error {
	services := k.cluster.services
	// Every workspace waits for this lock, so the write must not wait for this workspace's kcp.
	ctx = services.Ungated(ctx)
	k.cluster.choosingPort.Lock()
	defer k.cluster.choosingPort.Unlock()
	current, cached := services.of(k.translator.Origin)
	if current != f.service && !f.deleted || f.deleted && cached != nil {
		return queue.ErrStale
	}
	want := f.after(next, services.freePort(f.shared, k.translator.Origin, f.service.Relay))
	if f.lacksRelay() {
		want.Relay = services.freePort(f.shared, k.translator.Origin, want.Claim().Port)
	}
	if want.Claim().Port == 0 || want.Relay == 0 {
		return errors.New("the name server has no port left: serve some workspaces with another agent")
	}
	object := &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: metav1.ObjectMeta{Namespace: k.cluster.namespace, Name: api.DNSName(k.translator.Origin), Labels: ServiceLabels(k.translator.Target, k.translator.Origin)},
		Spec:       corev1.ServiceSpec{ClusterIP: want.Address},
	}
	if cached != nil {
		object = &corev1.Service{}
		if err := cached.Into(object); err != nil {
			return err
		}
	}
	before, beforeErr := toUnstructured(object)
	want.writeTo(object)
	after, afterErr := toUnstructured(object)
	if err := cmp.Or(beforeErr, afterErr); err != nil {
		return err
	}
	if cached == nil {
		_, err := services.Create(ctx, after)
		return err
	}
	// A merge patch replaces the list of ports, which a strategic one would not. It leaves Helm's marks alone.
	_, err := services.Update(ctx, &apply.Object{Object: cached, Content: before}, after)
	return err
}

func toUnstructured(object any) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
	return &unstructured.Unstructured{Object: content}, err
}

func (k *keeper) report(f facts, err error) {
	if queue.Quiet(err) {
		err = nil
	}
	condition := conditionOf(f, k.translator.Origin, err)
	before := k.condition.Swap(&condition)
	if before == nil || *before != condition {
		k.reported()
	}
	if cmp.Or(before, &metav1.Condition{}).Reason != condition.Reason {
		k.log.Info("The name server's state has changed", "name", api.DNSName(k.translator.Origin), "state", f.state())
	}
}
