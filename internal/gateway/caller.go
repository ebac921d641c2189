package gateway

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/kcp-dev/logicalcluster/v3"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

const askTimeout = 30 * time.Second

// caller asks one workspace questions in the name of whoever sent a request.
type caller struct {
	kcp     *upstream
	client  *rest.RESTClient
	headers http.Header
	// workspace is empty unless the questions go to a logical cluster by its name. See identity.go.
	workspace logicalcluster.Name
}

func (u *upstream) callerOf(r *http.Request, workspace string) (*caller, error) {
	if r.Header.Get("Authorization") == "" {
		return nil, apierrors.NewUnauthorized("the gateway needs your kcp token for this")
	}
	headers := http.Header{}
	for name, values := range r.Header {
		if name == "Authorization" || name == "User-Agent" || strings.HasPrefix(name, "Impersonate-") {
			headers[name] = values
		}
	}
	return u.callerWith(headers, workspace)
}

// fromAgent goes by the request's own word, so nothing may be granted for it.
func fromAgent(r *http.Request) bool { return strings.HasPrefix(r.UserAgent(), api.FieldManager+"/") }

// callerWith takes a workspace as a prefix such as /clusters/root.
func (u *upstream) callerWith(headers http.Header, workspace string) (*caller, error) {
	c := &caller{kcp: u, headers: headers, workspace: logicalClusterIn(workspace)}
	config := &rest.Config{Host: u.base.String() + workspace, QPS: -1, WarningHandler: rest.NoWarnings{}}
	// kcp answers no question with a redirect. A mount might, to have the gateway call an address of its owner's choice.
	client := &http.Client{Transport: c, Timeout: askTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	var err error
	c.client, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), client)
	return c, err
}

func (c *caller) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, values := range c.headers {
		r.Header[name] = values
	}
	return c.kcp.RoundTrip(r)
}

// ask returns kcp's refusal as it is, so that the caller reads kcp's own words.
func (c *caller) ask(ctx context.Context, request *rest.Request, into any) error {
	accept := runtime.ContentTypeJSON
	if _, onlyMetadata := into.(*metav1.PartialObjectMetadataList); onlyMetadata {
		accept += ";as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
	}
	result := request.SetHeader("Accept", accept).Do(ctx)
	if err := result.Error(); apierrors.ReasonForError(err) != metav1.StatusReasonUnknown {
		return err
	} else if err != nil {
		return c.kcp.explain(err)
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}

func (c *caller) read(ctx context.Context, path string, into any) error {
	return c.ask(ctx, c.client.Get().AbsPath(path), into)
}

// may returns an error unless kcp allows the caller the action.
func (c *caller) may(ctx context.Context, action authorizationv1.ResourceAttributes) error {
	review := authorizationv1.SelfSubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: authorizationv1.SchemeGroupVersion.String(), Kind: "SelfSubjectAccessReview"},
		Spec:     authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &action},
	}
	body, err := json.Marshal(review)
	if err != nil {
		return err
	}
	request := c.client.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	if err := c.ask(ctx, request, &review); err != nil || review.Status.Allowed {
		return err
	}
	return tunnel.Refusal(http.StatusForbidden, metav1.StatusReasonForbidden,
		fmt.Sprintf("%s %q is forbidden: kcp does not allow you to %s %s", action.Resource, action.Name, action.Verb,
			path.Join(schema.GroupResource{Group: action.Group, Resource: action.Resource}.String(), action.Subresource)))
}
