package connect

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// admissionNotReady ends the 403 of a plug-in whose caches are still empty. kcp fills them at a workspace's first write.
const admissionNotReady = "not yet ready to handle request"

var errStarting = apierrors.NewServiceUnavailable("the server is starting")

// Excuse turns a refusal by a server that is still starting into a 503, and returns any other error as it is. Until it is
// ready, kcp answers that it knows neither workspaces nor their users.
func (s *Server) Excuse(ctx context.Context, err error) error {
	if Denied(err) && (strings.HasSuffix(err.Error(), admissionNotReady) || s.unready(ctx)) {
		return errStarting
	}
	return err
}

// Denied reports whether a server answered that the agent, or what it asked for, is not known there.
func Denied(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || apierrors.IsNotFound(err)
}

// unready asks outside the workspace, which may be unknown as yet.
func (s *Server) unready(ctx context.Context) bool {
	readyz, err := url.Parse(s.Config.Host)
	if err != nil {
		return false
	}
	base, _, _ := strings.Cut(readyz.Path, "/clusters/")
	readyz.Path = base + "/readyz"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, readyz.String(), nil)
	if err != nil {
		return false
	}
	response, err := s.HTTP.Do(request)
	if err != nil {
		return true
	}
	defer response.Body.Close()
	return response.StatusCode >= http.StatusInternalServerError
}
