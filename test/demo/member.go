package main

import (
	"context"
	"fmt"
	"os"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	"github.com/kcp-syncer/syncer/test/standin"
)

// member is one cluster of the fleet, with its agent.
type member struct {
	side
	// labels are those of its SyncTarget.
	labels string
	agent  agent
}

// startTime is how long the Pods that the demo stands in for take to start. Those of badImage never do.
const (
	startTime = 3 * time.Second
	badImage  = "lab.invalid/web:broken"
)

// standInForPods reports on each Deployment of the cluster, from now until the demo ends.
func (m *member) standInForPods() error {
	client := m.client()
	rollOut := func(obj any) {
		d, report, delay := obj.(*appsv1.Deployment), standin.RollOut, startTime
		switch {
		case d.Status.ObservedGeneration == d.Generation:
			return
		case d.Spec.Template.Spec.Containers[0].Image == badImage:
			report = standin.Fail
		case *d.Spec.Replicas < d.Status.ReadyReplicas:
			delay = 0
		}
		time.AfterFunc(delay, func() {
			now, err := client.AppsV1().Deployments(d.Namespace).Get(context.Background(), d.Name, metav1.GetOptions{})
			if err == nil && now.Generation == d.Generation {
				err = report(context.Background(), client, now)
			}
			if err != nil && !apierrors.IsNotFound(err) {
				fmt.Fprintln(os.Stderr, "demo:", err) // The next resync tries again.
			}
		})
	}
	informer := informers.NewSharedInformerFactory(client, 5*time.Second).Apps().V1().Deployments().Informer()
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: rollOut, UpdateFunc: func(_, obj any) { rollOut(obj) }})
	go informer.RunWithContext(context.Background())
	return err
}

// share returns the replicas that the cluster reports as ready, and remembers the namespace that has them.
func (m *member) share() (ready int32, err error) {
	list, err := m.client().AppsV1().Deployments("").List(context.Background(), metav1.ListOptions{LabelSelector: "app=web"})
	if err != nil {
		return 0, err
	}
	for _, d := range list.Items {
		m.namespace = d.Namespace
		if d.DeletionTimestamp == nil {
			ready += min(d.Status.ReadyReplicas, *d.Spec.Replicas)
		}
	}
	return ready, nil
}
