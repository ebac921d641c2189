package webhook

import (
	"bytes"
	"encoding/json"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
)

const clientConfigPath = "/spec/conversion/webhook/clientConfig"

var annotationPath = "/metadata/annotations/" + strings.ReplaceAll(api.AnnotationConversion, "/", "~1")

// CRD is as much of one as concerns its conversion.
type CRD struct {
	Metadata struct {
		Name        string `json:"name"`
		Annotations *struct {
			Conversion string `json:"kcp-syncer.dev/conversion"`
		} `json:"annotations"`
		ManagedFields []metav1.ManagedFieldsEntry `json:"managedFields"`
	} `json:"metadata"`
	Spec struct {
		Conversion apiextensionsv1.CustomResourceConversion `json:"conversion"`
	} `json:"spec"`
}

// Conversion is the webhook that a CRD's authors mean. As JSON it is the annotation of a CRD that is redirected.
type Conversion struct {
	Service apiextensionsv1.ServiceReference `json:"service"`
	CA      []byte                           `json:"caBundle"`
	// Target has redirected the CRD, and GatewayCA is a digest of the caBundle that it put there. Any other is an
	// injector's.
	Target    string `json:"target"`
	GatewayCA string `json:"gatewayCA"`
}

// ParseConversion reads the annotation. One that is empty or malformed has no Target.
func ParseConversion(annotation string) Conversion {
	var c Conversion
	if json.Unmarshal([]byte(annotation), &c) != nil {
		return Conversion{}
	}
	return c
}

// Route returns where its calls end.
func (c Conversion) Route() Route {
	return newRoute(c.Service.Namespace, c.Service.Name, c.Service.Port, c.Service.Path)
}

func (crd *CRD) annotation() string {
	if crd.Metadata.Annotations == nil {
		return ""
	}
	return crd.Metadata.Annotations.Conversion
}

func (crd *CRD) config() apiextensionsv1.WebhookClientConfig {
	return ptr.Deref(ptr.Deref(crd.Spec.Conversion.Webhook, apiextensionsv1.WebhookConversion{}).ClientConfig, apiextensionsv1.WebhookClientConfig{})
}

func (crd *CRD) namesGateway() bool { return strings.Contains(ptr.Deref(crd.config().URL, ""), prefix) }

// RedirectedBy returns the target that has redirected the CRD, if any has.
func (crd *CRD) RedirectedBy() string { return ParseConversion(crd.annotation()).Target }

// Meant returns the conversion through a Service that the CRD has, or had until it was redirected, or else nil. What
// was written over a redirected one counts: a manifest that was applied again, or an injector's new CA.
func (crd *CRD) Meant() *Conversion {
	config, noted := crd.config(), ParseConversion(crd.annotation())
	switch {
	case crd.Spec.Conversion.Strategy != apiextensionsv1.WebhookConverter, config.URL != nil && !crd.namesGateway():
		return nil
	case config.URL != nil && noted.Target != "":
	case config.Service != nil:
		return &Conversion{Service: *config.Service, CA: config.CABundle}
	default:
		return nil
	}
	meant := &Conversion{Service: ptr.Deref(config.Service, noted.Service), CA: noted.CA}
	if meant.Service.Path == nil && meant.Route().Service == noted.Route().Service {
		meant.Service.Path = noted.Service.Path // Knative's library adds it to what the manifest says.
	}
	if len(config.CABundle) > 0 && origin.Digest(string(config.CABundle)) != noted.GatewayCA {
		meant.CA = config.CABundle
	}
	return meant
}

// Redirect returns the patch that sends the calls which are Meant to an address, or nil if they go there. A CRD
// with no CA is left as it is, since Knative's library gives one only to a CRD that names a Service.
func (crd *CRD) Redirect(gateway Gateway, address Address) []Operation {
	meant, have := crd.Meant(), crd.config()
	meant.Target, meant.GatewayCA = address.Target, origin.Digest(string(gateway.CA))
	note, _ := json.Marshal(meant) // It has plain values only.
	url := gateway.Of(address)
	if len(meant.CA) == 0 || have.Service == nil && *have.URL == url && bytes.Equal(have.CABundle, gateway.CA) && crd.annotation() == string(note) {
		return nil
	}
	patch := append(crd.disown(), Operation{"add", clientConfigPath, apiextensionsv1.WebhookClientConfig{URL: &url, CABundle: gateway.CA}})
	if crd.Metadata.Annotations == nil {
		patch = append(patch, Operation{"add", "/metadata/annotations", struct{}{}})
	}
	return append(patch, Operation{"add", annotationPath, string(note)})
}

// Restore returns the patch that takes a target's redirection out, or nil if there is none.
func (crd *CRD) Restore(target string) []Operation {
	if crd.RedirectedBy() != target {
		return nil
	}
	patch := []Operation{{Op: "remove", Path: annotationPath}}
	if meant := crd.Meant(); meant != nil {
		return append(patch, Operation{"add", clientConfigPath, apiextensionsv1.WebhookClientConfig{Service: &meant.Service, CABundle: meant.CA}})
	} else if crd.namesGateway() {
		// A manifest with no webhook was applied, and has left the fields that it never owned.
		return append(patch, Operation{Op: "remove", Path: "/spec/conversion/webhook"})
	}
	return patch
}
