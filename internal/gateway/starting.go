package gateway

import (
	"bytes"
	"crypto/sha256"
	"net/http"
	"regexp"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

const (
	// startedLasts is how long kcp's word holds that it has started. A shard can stop and listen again in less than a second.
	startedLasts = 200 * time.Millisecond
	// startedCallers bounds the number of callers for whom that is remembered.
	startedCallers = 4096
	// failedStartHook is how /readyz lists a step of a server's start that has not ended. Any other check can fail for as long
	// as it likes, in a server whose refusals are true.
	failedStartHook = "[-]poststarthook/"
)

var (
	errStarting = outage("gateway: kcp is starting: try again")
	// describingPath matches, within a workspace, the documents that say which APIs there are.
	describingPath = regexp.MustCompile(`^/(?:api(?:/[^/]+)?|apis(?:/[^/]+){0,2}|openapi/.*)/?$`)
)

// outage is the refusal of a request that has changed nothing, and which clients therefore send again by themselves.
func outage(message string) error {
	err := apierrors.NewServiceUnavailable(message)
	err.ErrStatus.Details = &metav1.StatusDetails{RetryAfterSeconds: 1}
	return err
}

// RoundTrip sends a request to kcp. A kcp that is starting already listens, and answers that it knows neither workspaces nor their
// users and APIs. Clients would act on that, so RoundTrip returns errStarting in place of such an answer.
func (u *upstream) RoundTrip(r *http.Request) (*http.Response, error) {
	answer, err := u.server.Config.Transport.RoundTrip(r)
	if err == nil && u.isPremature(r, answer) {
		_ = answer.Body.Close()
		return nil, errStarting
	}
	return answer, err
}

func (u *upstream) isPremature(r *http.Request, answer *http.Response) bool {
	path := strings.TrimPrefix(r.URL.Path, u.base.Path)
	prefix := workspacePrefix.FindString(path)
	switch answer.StatusCode {
	case http.StatusUnauthorized, http.StatusNotFound:
	case http.StatusForbidden:
		if r.Method != http.MethodGet && bytes.Contains(peek(answer, smallAnswer), []byte(connect.AdmissionNotReady)) {
			return true
		}
	default:
		if !describingPath.MatchString(path[len(prefix):]) {
			return false
		}
	}
	return u.isStarting(r, prefix)
}

// isStarting asks the shard that a request has reached, with the request's own token. The answer holds for that workspace and that
// token alone, since a mount can say what it likes.
func (u *upstream) isStarting(r *http.Request, prefix string) bool {
	token := r.Header.Get("Authorization")
	key := sha256.Sum256([]byte(prefix + "\n" + token))
	if _, started := u.started.Get(key); started {
		return false
	}
	report, _ := u.server.Unready(r.Context(), u.base.String()+prefix, token)
	starting := strings.Contains(report, failedStartHook)
	if !starting && r.Context().Err() == nil {
		u.started.Add(key, nil, startedLasts)
	}
	return starting
}
