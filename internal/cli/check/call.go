package check

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
)

// tryCall finds out whether kcp can call the gateway, by the dry run of a Service that lacks a default. kcp ignores the failure
// of that hook, so nothing else shows that its address or its CA is out of date.
func (w *checkedWorkspace) tryCall(ctx context.Context) (string, error) {
	switch {
	case !w.passesCalls || len(w.options.Namespaces) > 0 || !slices.Contains(w.needs.Synced, services.GroupResource()):
		return "not tried without Services and a gateway for webhooks", nil
	case w.target == nil || w.tokensIn == "" || !meta.IsStatusConditionTrue(w.target.Status.Conditions, api.ConditionWebhooks):
		return "", skipped("an agent that is connected to the gateway")
	}
	bindings, err := apibinding.List(ctx, w.upstream.REST)
	if err != nil {
		return "", w.upstream.Explain(err)
	}
	remedy := "check the gateway's --webhook-url and --webhook-ca-file"
	if i := slices.IndexFunc(bindings, func(b apibinding.Binding) bool { return b.Provides(services.GroupResource()).Exported() }); i >= 0 {
		remedy = "give the present --webhook-url and --webhook-ca-file to syncer onboard, or to syncer export"
		if bindings[i].Metadata.Annotations[api.AnnotationExportKey] == "" {
			return "", warning("the export has no webhooks, so its kinds get no defaults, and no cluster validates them: " + remedy)
		}
	}
	config := rest.CopyConfig(w.upstream.Config)
	config.ContentType = runtime.ContentTypeJSON // A CRD takes no protobuf.
	client, err := corev1client.NewForConfigAndClient(config, w.upstream.HTTP)
	if err != nil {
		return "", err
	}
	trial := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: api.ReservedPrefix + "check", Labels: map[string]string{api.LabelTarget: ""}},
		Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}},
	}
	answer, err := client.Services(w.tokensIn).Create(ctx, trial, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: "check"})
	if err != nil {
		return "", warning("whether kcp can call the gateway is not known: " + w.upstream.Explain(err).Error())
	} else if answer.Spec.Ports[0].TargetPort.IntVal != trial.Spec.Ports[0].Port {
		return "", errors.New("kcp cannot call the gateway, so writes get no defaults, and no cluster validates them: " + remedy)
	}
	return "kcp can call the gateway", nil
}
