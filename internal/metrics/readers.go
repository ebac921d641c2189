package metrics

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

const (
	// reviewTimeout is well within Prometheus's timeout for a scrape.
	reviewTimeout = 3 * time.Second
	// A token that has passed is reviewed again after recheckAfter. If the cluster cannot answer, it counts until forgetAfter.
	recheckAfter, forgetAfter = time.Minute, 24 * time.Hour
	readersAtMost             = 100
	// reviewsPerSecond limits those of unknown tokens, which any Pod can send.
	reviewsPerSecond = 5
)

// Readers knows who may learn which workspaces the agent serves: the bearer of a token with which the cluster would list the
// Services in the agent's namespace, since their names tell as much. The bearer asks for itself, so the agent needs no right.
type Readers struct {
	cluster   rest.Interface
	namespace string
	// passed has the time of each good token's last review, by its digest.
	passed  *cache.LRUExpireCache
	reviews *rate.Limiter
	now     func() time.Time
}

// NewReaders needs a client of the cluster that has no credential of its own.
func NewReaders(cluster rest.Interface, namespace string) *Readers {
	return &Readers{
		cluster: cluster, namespace: namespace, now: time.Now,
		passed: cache.NewLRUExpireCache(readersAtMost), reviews: rate.NewLimiter(reviewsPerSecond, reviewsPerSecond),
	}
}

// Include reports whether a request comes from one of them.
func (r *Readers) Include(request *http.Request) bool {
	token, given := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")
	if !given {
		return false
	}
	digest := sha256.Sum256([]byte(token))
	reviewed, known := r.passed.Get(digest)
	if known && r.now().Sub(reviewed.(time.Time)) < recheckAfter {
		return true
	} else if !known && !r.reviews.Allow() {
		return false
	}
	allowed, err := r.review(request.Context(), token)
	switch {
	case err != nil:
		return known
	case allowed:
		r.passed.Add(digest, r.now(), forgetAfter)
	default:
		r.passed.Remove(digest)
	}
	return allowed
}

// review returns an error only if the cluster has not decided.
func (r *Readers) review(ctx context.Context, token string) (bool, error) {
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: r.namespace, Verb: "list", Resource: "services"},
	}}
	body, err := json.Marshal(review)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	request := r.cluster.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
		SetHeader("Authorization", "Bearer "+token).SetHeader("Content-Type", "application/json").Body(body)
	if err = connect.Do(ctx, request, &review); connect.Denied(err) {
		return false, nil
	}
	return review.Status.Allowed, err
}
