package revocation

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	corev1fake "k8s.io/client-go/kubernetes/typed/core/v1/fake"
	restfake "k8s.io/client-go/rest/fake"
	clienttesting "k8s.io/client-go/testing"
)

// kcp has room for one Secret. Like the real one, it remembers each token that it has accepted.
type kcp struct {
	looksUp, refusesAll, collectsNothing bool
	// lag is how long authentication still sees a Secret that has gone.
	lag time.Duration
	// denied are the verbs and resources that the caller may not use.
	denied []string

	stored   bool
	removed  time.Time
	accepted map[string]bool
}

func (k *kcp) react(action clienttesting.Action) (bool, runtime.Object, error) {
	verb, resource := action.GetVerb(), action.GetResource().GroupResource()
	for _, denied := range k.denied {
		if denied == verb+" "+resource.Resource {
			return true, nil, apierrors.NewForbidden(resource, "", errors.New(denied))
		}
	}
	switch {
	case action.GetSubresource() == "token":
		request := action.(clienttesting.CreateAction).GetObject().(*authenticationv1.TokenRequest)
		request.Status.Token = fmt.Sprintf("bound=%t,%d", request.Spec.BoundObjectRef != nil && k.stored, *request.Spec.ExpirationSeconds)
		return true, request, nil
	case verb == "create":
		k.stored = true
	case !k.stored:
		return true, nil, apierrors.NewNotFound(resource, "")
	case verb == "delete" || verb == "patch" && !k.collectsNothing:
		k.stored, k.removed = false, time.Now()
	}
	return true, &corev1.Secret{}, nil
}

func (k *kcp) authenticate(r *http.Request) (*http.Response, error) {
	token := r.Header.Get("Authorization")
	orphaned := strings.Contains(token, "bound=true") && !k.stored && time.Since(k.removed) >= k.lag
	if k.refusesAll || k.looksUp && orphaned && !k.accepted[token] {
		return &http.Response{StatusCode: http.StatusUnauthorized, Body: http.NoBody}, nil
	}
	k.accepted[token] = true
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestTrial(t *testing.T) {
	asAgent := []string{"delete secrets"}
	for name, c := range map[string]struct {
		kcp           kcp
		revokes, left bool
		err           string
	}{
		"a kcp that looks tokens up":  {kcp: kcp{looksUp: true}, revokes: true},
		"one that does not":           {},
		"one that is slow to see":     {kcp: kcp{looksUp: true, lag: 1500 * time.Millisecond}, revokes: true},
		"with an agent's rights":      {kcp: kcp{looksUp: true, denied: asAgent}, revokes: true},
		"one that takes no token":     {kcp: kcp{refusesAll: true}, err: "bound to nothing"},
		"with no right to tokens":     {kcp: kcp{denied: []string{"create serviceaccounts"}}, err: "forbidden"},
		"with no right to clean up":   {kcp: kcp{denied: []string{"delete secrets", "patch secrets"}}, err: "forbidden"},
		"one that collects no Secret": {kcp: kcp{denied: asAgent, collectsNothing: true}, err: "may be left", left: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				k, client := &c.kcp, &corev1fake.FakeCoreV1{Fake: &clienttesting.Fake{}}
				k.accepted = map[string]bool{}
				client.AddReactor("*", "*", k.react)
				anonymous := &restfake.RESTClient{NegotiatedSerializer: scheme.Codecs, Client: restfake.CreateHTTPClient(k.authenticate)}
				revokes, err := trial{client.Secrets("shop"), client.ServiceAccounts("shop"), anonymous}.run(t.Context())
				if revokes != c.revokes || (err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(err), c.err) {
					t.Errorf("got %t and %v, want %t and %q", revokes, err, c.revokes, c.err)
				}
				if k.stored != c.left {
					t.Errorf("whether the Secret is left is %t", k.stored)
				}
			})
		})
	}
}
