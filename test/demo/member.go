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
	// size is a label of its SyncTarget.
	size  string
	agent agent
}

// standInForPods reports each Deployment of the cluster as rolled out, from now until the demo ends.
func (m *member) standInForPods() error {
	client := m.client()
	rollOut := func(obj any) {
		d := obj.(*appsv1.Deployment)
		if d.Status.ObservedGeneration == d.Generation {
			return
		}
		if err := standin.RollOut(context.Background(), client, d); err != nil && !apierrors.IsNotFound(err) {
			fmt.Fprintln(os.Stderr, "demo:", err) // The next resync tries again.
		}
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
		ready += d.Status.ReadyReplicas
	}
	return ready, nil
}
