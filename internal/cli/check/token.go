package check

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/credentials/revocation"
	"github.com/kcp-syncer/syncer/pkg/kubeconfig"
)

// shortestLifetime is the least that a TokenRequest may ask for.
const shortestLifetime = 10 * time.Minute

// tryToken does what a Pod will do, in both ways: by its kubeconfig, and by in-cluster configuration, which
// has neither the workspace's path nor a server name.
func (w *checkedWorkspace) tryToken(ctx context.Context) (string, error) {
	if w.forPods.URL == "" {
		return "", skipped("the workspace's identity")
	}
	byKubeconfig, err := w.podEndpoint()
	if err != nil {
		return "", err
	}
	address, err := url.Parse(byKubeconfig.URL)
	if err != nil {
		return "", err
	}
	token, err := w.issueToken(ctx)
	if err != nil {
		return "", w.upstream.Explain(err)
	}
	inCluster := kubeconfig.Endpoint{URL: "https://" + address.Host, CA: byKubeconfig.CA}
	for _, e := range []kubeconfig.Endpoint{byKubeconfig, inCluster} {
		if err := present(ctx, e, token); err != nil {
			return "", fmt.Errorf("a Pod's token does not work at %s, tried from here: %w; check --workload-server and --workload-ca-file", e.URL, err)
		}
	}
	w.podToken = token
	return "accepted at " + inCluster.URL, nil
}

func (w *checkedWorkspace) tryRevocation(ctx context.Context) (string, error) {
	if w.tokensIn == "" {
		return "", skipped("a token")
	}
	switch revokes, err := revocation.Try(ctx, w.upstream.Server, w.source(), w.tokensIn); {
	case err != nil:
		return "", warning("whether kcp revokes tokens is not known: " + err.Error())
	case !revokes:
		return "", warning(fmt.Sprintf("this kcp does not revoke tokens, so Pods' tokens outlast the SyncTarget by up to %s: "+
			"shorten --token-lifetime, or run kcp with --service-account-lookup=true", w.options.TokenLifetime.Duration))
	}
	return "deleting the SyncTarget ends the Pods' tokens", nil
}

func (w *checkedWorkspace) podEndpoint() (e kubeconfig.Endpoint, err error) {
	e = w.forPods
	if file, own := w.options.PodsCAFile(); file != "" {
		if e.CA, err = os.ReadFile(file); err != nil {
			return e, fmt.Errorf("--workload-ca-file: %w: check the path", err)
		}
	} else if !own {
		e.CA = nil
	}
	_, err = e.Files("", "") // It refuses what the agent would not give to a Pod.
	return e, err
}

// issueToken gets a token of the first served namespace that exists.
func (w *checkedWorkspace) issueToken(ctx context.Context) (string, error) {
	client, err := corev1client.NewForConfigAndClient(w.upstream.Config, w.upstream.HTTP)
	if err != nil {
		return "", err
	}
	candidates := w.options.Namespaces
	if len(candidates) == 0 {
		found, err := revocation.FindNamespace(ctx, w.upstream.Server)
		if errors.Is(err, revocation.ErrNoNamespace) {
			return "", skipped("a namespace in the workspace")
		} else if err != nil {
			return "", err
		}
		candidates = []string{found}
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(shortestLifetime.Seconds()))}}
	for _, namespace := range candidates {
		var granted *authenticationv1.TokenRequest
		if granted, err = client.ServiceAccounts(namespace).CreateToken(ctx, "default", request, metav1.CreateOptions{}); err == nil {
			w.tokensIn = namespace
			return granted.Status.Token, nil
		} else if !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) {
			break
		}
	}
	return "", fmt.Errorf("getting a token for a default ServiceAccount: %w", err)
}

// present asks for discovery, which a ServiceAccount needs no role to read.
func present(ctx context.Context, e kubeconfig.Endpoint, token string) error {
	client, err := corev1client.NewForConfig(&rest.Config{
		Host: e.URL, BearerToken: token, Timeout: 15 * time.Second,
		TLSClientConfig: rest.TLSClientConfig{CAData: e.CA, ServerName: e.ServerName},
		Proxy:           http.ProxyURL(nil), // Pods do not inherit this process's proxy.
	})
	if err != nil {
		return err
	}
	return client.RESTClient().Get().AbsPath("/api").MaxRetries(0).Do(ctx).Into(&metav1.APIVersions{})
}
