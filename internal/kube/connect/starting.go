package connect

import (
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// AdmissionNotReady ends the 403 of a plug-in whose caches are still empty. kcp fills them at a workspace's first write.
const AdmissionNotReady = "not yet ready to handle request"

// longestStart keeps a server that never gets ready from hiding a real refusal.
const longestStart = 5 * time.Minute

// afterStart allows for a server that got ready between its refusal and the question whether it is.
const afterStart = 5 * time.Second

// longestReport is many times the length of a server's list of checks.
const longestReport = 64 << 10

var errStarting = apierrors.NewServiceUnavailable("the server is starting")

// Denied reports whether a server answered that the agent, or what it asked for, is not known there.
func Denied(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err)
}

// Excuse turns a refusal by a server that is still starting into a 503, and returns any other outcome as it is. Until it is
// ready, kcp answers that it knows neither workspaces nor their users.
func (s *Server) Excuse(ctx context.Context, err error) error {
	if !Denied(err) || !strings.HasSuffix(err.Error(), AdmissionNotReady) && !s.unready(ctx) {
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

func (s *Server) unready(ctx context.Context) bool {
	_, unready := s.Unready(ctx, s.Config.Host, "")
	return unready
}

// Unready reports whether the server behind a URL says that it is not ready, and returns its list of checks if so. An
// authorization replaces the Server's own credential.
//
// It asks within the URL's workspace first, since a front proxy passes only that on to the workspace's shard. A shard may not
// know the workspace or the credential yet, and is then asked outside. An ingress could lead that elsewhere, so it carries no token.
func (s *Server) Unready(ctx context.Context, address, authorization string) (report string, unready bool) {
	code, report := s.readyz(ctx, address, authorization)
	if base, _, inWorkspace := strings.Cut(address, "/clusters/"); inWorkspace && code != http.StatusOK && code != http.StatusInternalServerError {
		code, report = s.readyz(ctx, base, "None")
	}
	if code != http.StatusInternalServerError {
		return "", false
	}
	return report, true
}

// readyz returns zero if there is no answer.
func (s *Server) readyz(ctx context.Context, address, authorization string) (code int, report string) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/")+"/readyz", http.NoBody)
	if err != nil {
		return 0, ""
	}
	if authorization != "" {
		request.Header.Set("Authorization", authorization) // client-go leaves one that is set.
	}
	response, err := s.HTTP.Transport.RoundTrip(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(response.Body, longestReport)) // A part of it is as good.
	return response.StatusCode, string(text)
}
