package standin

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	admissionv1 "k8s.io/api/admission/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	certutil "k8s.io/client-go/util/cert"
)

// Webhook is a server of them, with a name to tell it from others.
//
//	/allow    allows every write
//	/deny     denies it, with the words "NAME says no"
//	/sign     adds the label signed=NAME to those that the object has
//	/hang     never answers
//	/convert  changes an object's version, and sets spec.converter to NAME
type Webhook struct {
	*httptest.Server
	name        string
	certificate atomic.Pointer[tls.Certificate]
}

// StartWebhook returns one that needs a call of Certify.
func StartWebhook(name string) *Webhook {
	h, mux := &Webhook{name: name}, http.NewServeMux()
	mux.Handle("POST /allow", admit(admissionv1.AdmissionResponse{Allowed: true}))
	mux.Handle("POST /deny", admit(admissionv1.AdmissionResponse{Result: &metav1.Status{Message: name + " says no"}}))
	mux.Handle("POST /sign", admit(admissionv1.AdmissionResponse{
		Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch),
		Patch: fmt.Appendf(nil, `[{"op": "add", "path": "/metadata/labels/signed", "value": %q}]`, name),
	}))
	mux.HandleFunc("POST /hang", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that the caller has left.
		<-r.Context().Done()
	})
	mux.Handle("POST /convert", reviewer(h.convert))
	h.Server = httptest.NewUnstartedServer(mux)
	h.Config.ErrorLog = log.New(io.Discard, "", 0)
	h.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		return &tls.Config{Certificates: []tls.Certificate{*h.certificate.Load()}}, nil
	}}
	h.StartTLS()
	return h
}

// Certify closes all connections, and from now on shows a certificate of a new authority for these hosts. It returns
// that as a caBundle.
func (h *Webhook) Certify(host string, others ...string) (string, error) {
	cert, key, err := certutil.GenerateSelfSignedCertKey(host, nil, others)
	if err != nil {
		return "", err
	}
	pair, err := tls.X509KeyPair(cert, key)
	h.certificate.Store(&pair)
	h.CloseClientConnections()
	return base64.StdEncoding.EncodeToString(cert), err
}

// reviewer answers with the review that it was sent, as changed by a function.
func reviewer[Review any](answer func(*Review) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var review Review
		err := json.NewDecoder(r.Body).Decode(&review)
		if err == nil {
			err = answer(&review)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review) // The caller reports a broken answer.
	}
}

func admit(response admissionv1.AdmissionResponse) http.Handler {
	return reviewer(func(review *admissionv1.AdmissionReview) error {
		review.Response = new(response)
		review.Response.UID, review.Request = review.Request.UID, nil
		return nil
	})
}

func (h *Webhook) convert(review *apiextensionsv1.ConversionReview) error {
	review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		var object unstructured.Unstructured
		if err := object.UnmarshalJSON(raw.Raw); err != nil {
			return err
		}
		object.SetAPIVersion(review.Request.DesiredAPIVersion)
		if err := unstructured.SetNestedField(object.Object, h.name, "spec", "converter"); err != nil {
			return err
		}
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: &object})
	}
	return nil
}
