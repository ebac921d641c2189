// Manager is an ordinary controller-runtime program with leader election, which knows nothing of kcp. It answers
// each ConfigMap that is labelled for it with the ID of the credential that the server saw.
package main

import (
	"context"
	"log"
	"os"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func main() {
	ctrl.SetLogger(klog.Background())
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		LeaderElection: true, LeaderElectionID: "manager",
		// On a busy machine the default deadline would end the program.
		LeaseDuration: new(2 * time.Minute), RenewDeadline: new(time.Minute),
		Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{os.Getenv("NAMESPACE"): {}}},
	})
	if err != nil {
		return err
	}
	answers := reconcile.AsReconciler(manager.GetClient(), answerer{manager.GetClient()})
	if err := ctrl.NewControllerManagedBy(manager).For(&corev1.ConfigMap{}).Complete(answers); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

type answerer struct{ client.Client }

func (a answerer) Reconcile(ctx context.Context, question *corev1.ConfigMap) (ctrl.Result, error) {
	if question.Labels["for"] != "manager" {
		return ctrl.Result{}, nil
	}
	var review authenticationv1.SelfSubjectReview
	if err := a.Create(ctx, &review); err != nil {
		return ctrl.Result{}, err
	}
	id := review.Status.UserInfo.Extra["authentication.kubernetes.io/credential-id"]
	question.Data = map[string]string{"credential": strings.Join(id, ",")}
	return ctrl.Result{RequeueAfter: 5 * time.Second}, a.Update(ctx, question)
}
