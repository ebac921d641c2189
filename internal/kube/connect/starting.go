package connect

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// admissionNotReady ends the 403 of a plug-in whose caches are still empty. kcp fills them at a workspace's first write.
const admissionNotReady = "not yet ready to handle request"

// longestStart keeps a server that never gets ready from hiding a real refusal.
const longestStart = 5 * time.Minute

// afterStart allows for a server that got ready between its refusal and the question whether it is.
const afterStart = 5 * time.Second

var errStarting = apierrors.NewServiceUnavailable("the server is starting")

// Denied reports whether a server answered that the agent, or what it asked for, is not known there.
func Denied(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err)
}

// Excuse turns a refusal by a server that is still starting into a 503, and returns any other outcome as it is. Until it is
// ready, kcp answers that it knows neither workspaces nor their users.
func (s *Server) Excuse(ctx context.Context, err error) error {
	if !Denied(err) || !strings.HasSuffix(err.Error(), admissionNotReady) && !s.unready(ctx) {
		if s.justStarted() && Denied(err) {
			return errStarting
		}
		return err
	}
	s.startingSince.CompareAndSwap(nil, new(time.Now()))
	if since := s.startingSince.Load(); since != nil && time.Since(*since) > longestStart {
		return err
	}
	return errStarting
}

// justStarted ends a start, if there was one, and reports whether the latest ended within afterStart.
func (s *Server) justStarted() bool {
	if s.startingSince.Load() != nil {
		s.startedAt.Store(new(time.Now()))
		s.startingSince.Store(nil)
	}
	at := s.startedAt.Load()
	return at != nil && time.Since(*at) < afterStart
}

// unready asks outside the workspace, which may be unknown as yet. An ingress could lead that elsewhere, so it sends no token.
func (s *Server) unready(ctx context.Context) bool {
	readyz, err := url.Parse(s.Config.Host)
	if err != nil {
		return false
	}
	base, _, _ := strings.Cut(readyz.Path, "/clusters/")
	readyz.Path = base + "/readyz"
	request := &http.Request{URL: readyz, Method: http.MethodGet, Header: http.Header{"Authorization": {"None"}}} // client-go leaves one that is set.
	response, err := s.HTTP.Transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusInternalServerError
}
