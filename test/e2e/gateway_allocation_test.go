package e2e

import (
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// writer is a typed client of the gateway that sends protobuf, as controllers do.
type writer struct {
	kubernetes.Interface
	t *testing.T
	// late says that the gateway has given up waiting for the cluster.
	late bool
}

func newWriter(t *testing.T, access lab.Access) *writer {
	w, config := &writer{t: t}, access.Config()
	config.ContentType, config.WarningHandler = runtime.ContentTypeProtobuf, w
	w.Interface = kubernetes.NewForConfigOrDie(config)
	return w
}

func (w *writer) HandleWarningHeader(_ int, _, text string) {
	w.late = w.late || strings.Contains(text, "has not answered in time")
}

// inTime repeats some writes until none of them has run out the gateway's wait, which a busy machine can make one do. Any other
// failure counts at once.
func (w *writer) inTime(what string, writes func() error) {
	w.t.Helper()
	harness.Eventually(w.t, what+" is answered in time", func() error {
		w.late = false
		if err := writes(); w.late {
			return fmt.Errorf("the cluster was late, with the outcome %w", err)
		} else if err != nil {
			w.t.Fatalf("%s: %v", what, err)
		}
		return nil
	})
}

func (w *writer) createService(namespace string, kind corev1.ServiceType, dryRun ...string) (*corev1.Service, error) {
	return w.CoreV1().Services(namespace).Create(w.t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "web-"},
		Spec:       corev1.ServiceSpec{Type: kind, Ports: []corev1.ServicePort{{Name: "http", Port: 80}}},
	}, metav1.CreateOptions{DryRun: dryRun})
}

// expectAddress creates a Service, and changes its type by an update of the answer.
func (w *writer) expectAddress(what string, namespace func() string) {
	w.t.Helper()
	w.inTime(what, func() error {
		created, err := w.createService(namespace(), corev1.ServiceTypeClusterIP)
		if err != nil {
			return err
		} else if created.Spec.ClusterIP == "" {
			return fmt.Errorf("the answer has no address: %v", created)
		}
		created.Spec.Type = corev1.ServiceTypeNodePort
		updated, err := w.CoreV1().Services(created.Namespace).Update(w.t.Context(), created, metav1.UpdateOptions{})
		if err == nil && (updated.Spec.Ports[0].NodePort == 0 || updated.Spec.ClusterIP != created.Spec.ClusterIP) {
			return fmt.Errorf("the answer to the update lacks a node port, or the address %s: %v", created.Spec.ClusterIP, updated)
		}
		return err
	})
}

func (w *writer) expectNoWait(what, namespace string) {
	w.t.Helper()
	w.inTime(what, func() error {
		created, err := w.createService(namespace, corev1.ServiceTypeClusterIP)
		if err == nil && created.Spec.ClusterIP != "" {
			return fmt.Errorf("it has the address %s", created.Spec.ClusterIP)
		}
		return err
	})
}

func TestAnswersHaveWhatTheClusterAllocates(t *testing.T) {
	f := newFleet(t)
	gateway := f.StartGateway()
	flags := gateway.AgentFlags("--resources=services,jobs")
	f.join(f.Env, flags...)
	west := f.join(f.WithTarget("west"), flags...)
	gateway.AwaitLog(`target="east"`)
	gateway.AwaitLog(`target="west"`)
	w, count := newWriter(t, gateway.Through(f.Up.Access)), 0
	fresh := func(prepare func(name string)) func() string {
		return func() string {
			count++
			prepare(fmt.Sprint("new-", count))
			return fmt.Sprint("new-", count)
		}
	}
	place := func(name string) { f.Place(name) }

	w.expectAddress("a Service in a new Namespace", fresh(place))
	expectJobsSelector(w, fresh(place))
	shop := f.Place("shop")
	expectAllocationsInPatches(w, f.Connect(gateway.Through(f.Up.Access)).In("shop"))
	w.inTime("a dry run", func() error {
		tried, err := w.createService("shop", corev1.ServiceTypeNodePort, metav1.DryRunAll)
		if err == nil && (tried.Spec.ClusterIP == "" || tried.Spec.Ports[0].NodePort == 0) {
			return fmt.Errorf("the answer lacks an address or a node port: %v", tried)
		}
		return err
	})

	shop.Kubectl("create", "serviceaccount", "maker")
	shop.Kubectl("create", "role", "maker", "--verb=create", "--resource=services")
	shop.Kubectl("create", "rolebinding", "maker", "--role=maker", "--serviceaccount=shop:maker")
	asMaker := gateway.Through(lab.Access{URL: f.KCP.URL, Token: shop.Kubectl("create", "token", "maker")})
	f.Connect(asMaker).In("shop").AwaitOutput("yes", "auth", "can-i", "create", "services")
	maker := newWriter(t, asMaker)
	maker.inTime("a create by someone who may not read", func() error {
		created, err := maker.createService("shop", corev1.ServiceTypeClusterIP)
		if err == nil && (created.Spec.ClusterIP == "" || created.Finalizers != nil) {
			return fmt.Errorf("the answer lacks the address, or shows a later write: %v", created)
		}
		return err
	})

	f.define("both", "mode: Each", "east", "west")
	f.use("twice", "both")
	f.Up.Await("ns/twice", harness.Contains(placedOn, "east"), harness.Contains(placedOn, "west"))
	w.expectAddress("a Service in two clusters", func() string { return "twice" })

	f.Up.Kubectl("create", "namespace", "nowhere")
	w.expectNoWait("a Service that is placed nowhere", "nowhere")
	w.inTime("a Service that the cluster refuses", func() error {
		_, err := w.CoreV1().Services("shop").Create(t.Context(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "foreign-"}, Spec: corev1.ServiceSpec{ClusterIP: "192.0.2.7", Ports: []corev1.ServicePort{{Port: 80}}},
		}, metav1.CreateOptions{})
		return err
	})

	f.set("east", "default: true")
	f.Up.Await("ns/nowhere", harness.Field(`.metadata.labels.kcp-syncer\.dev/target`, "east"))
	w.expectAddress("a Service in a Namespace that is about to be claimed", fresh(func(name string) {
		f.Up.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: ` + name + `}}`)
	}))

	f.WithTarget("west").Place("away")
	f.set("west", "paused: true")
	f.WithTarget("west").AwaitIdle()
	w.expectNoWait("a Service whose cluster is paused", "away")
	west.Stop()
	w.expectNoWait("a Service whose agent is away", "away")
}

func expectJobsSelector(w *writer, namespace func() string) {
	var job batchv1.Job
	if err := yaml.Unmarshal([]byte(jobAround("once", oneContainer)), &job); err != nil {
		w.t.Fatal(err)
	}
	w.inTime("a Job", func() error {
		created, err := w.BatchV1().Jobs(namespace()).Create(w.t.Context(), &job, metav1.CreateOptions{})
		if err == nil && created.Spec.Selector == nil {
			return fmt.Errorf("the answer has no selector: %v", created)
		}
		return err
	})
}

func expectAllocationsInPatches(w *writer, shop *harness.Side) {
	services, count := w.CoreV1().Services("shop"), 0
	w.inTime("an apply and a patch", func() error {
		count++
		name := fmt.Sprint("applied-", count)
		applied, err := services.Patch(w.t.Context(), name, types.ApplyYAMLPatchType, []byte(serviceWithSpec(name, "ports: [{port: 80}]")), metav1.PatchOptions{FieldManager: "test"})
		if err != nil {
			return err
		} else if applied.Spec.ClusterIP == "" {
			return fmt.Errorf("the answer has no address: %v", applied)
		}
		patched, err := services.Patch(w.t.Context(), name, types.StrategicMergePatchType, []byte(`{"spec": {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}}`), metav1.PatchOptions{})
		if err != nil {
			return err
		} else if patched.Spec.Ports[0].NodePort == 0 || patched.Spec.HealthCheckNodePort == 0 {
			return fmt.Errorf("the answer to the patch lacks a node port: %v", patched)
		}
		if stored := shop.Get("service/" + name); stored.GetResourceVersion() != patched.ResourceVersion {
			return fmt.Errorf("the answer has the version %s, and kcp has:\n%s", patched.ResourceVersion, stored)
		}
		return nil
	})
}
