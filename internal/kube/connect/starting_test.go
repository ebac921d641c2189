package connect

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestExcuse(t *testing.T) {
	missing := apierrors.NewNotFound(pods.GroupResource(), "web")
	forbidden := func(why string) error { return apierrors.NewForbidden(pods.GroupResource(), "web", errors.New(why)) }
	for name, tc := range map[string]struct {
		err     error
		readyz  int
		excused bool
	}{
		"missing, while it starts":   {missing, 500, true},
		"forbidden, while it starts": {forbidden("access denied"), 500, true},
		"admission is not ready":     {forbidden("not yet ready to handle request"), 200, true},
		"missing":                    {missing, 200, false},
		"forbidden":                  {forbidden("access denied"), 200, false},
		"readiness is not shown":     {missing, 403, false},
		"an ingress has no route":    {missing, 503, false},
		"no refusal":                 {apierrors.NewBadRequest("malformed"), 500, false},
		"no error":                   {nil, 500, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "/clusters/root:team/readyz") {
					w.WriteHeader(http.StatusNotFound)
					return
				} else if r.URL.Path != "/readyz" || strings.Contains(r.Header.Get("Authorization"), "Bearer") {
					t.Errorf("asked for %s, with %q", r.URL.Path, r.Header)
				}
				w.WriteHeader(tc.readyz)
			}).open()
			s.Config.Host += "/clusters/root:team"
			if got := s.Excuse(t.Context(), tc.err); tc.excused && !Transient(got) || !tc.excused && !errors.Is(got, tc.err) {
				t.Errorf("got %v for %v", got, tc.err)
			}
			s.startingSince.Store(new(time.Now().Add(-longestStart - time.Second)))
			if got := s.Excuse(t.Context(), tc.err); tc.excused && !errors.Is(got, tc.err) {
				t.Errorf("got %v for %v, from a server that never gets ready", got, tc.err)
			}
		})
	}
}

func TestAShardThatStartsBehindAFrontProxyIsExcused(t *testing.T) {
	s := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/readyz" {
			w.WriteHeader(http.StatusInternalServerError)
		}
	}).open()
	s.Config.Host += "/clusters/root:team"
	if got := s.Excuse(t.Context(), apierrors.NewNotFound(pods.GroupResource(), "web")); !Transient(got) {
		t.Errorf("got %v", got)
	}
}

func TestRefusalThatReadinessOvertakesIsExcused(t *testing.T) {
	missing := apierrors.NewNotFound(pods.GroupResource(), "web")
	s := newFixture(t, func(http.ResponseWriter, *http.Request) {}).open()
	s.startingSince.Store(new(time.Now()))
	if got := s.Excuse(t.Context(), nil); got != nil {
		t.Errorf("got %v for a success", got)
	}
	if got := s.Excuse(t.Context(), missing); !Transient(got) {
		t.Errorf("got %v at the end of a start", got)
	}
	s.startedAt.Store(new(time.Now().Add(-afterStart)))
	if got := s.Excuse(t.Context(), missing); !errors.Is(got, missing) {
		t.Errorf("got %v well after a start", got)
	}
}

func TestPatientClientWaitsForAdmission(t *testing.T) {
	for name, tc := range map[string]struct {
		refusal string
		patient bool
		writes  int32
	}{
		"admission is not ready": {AdmissionNotReady, true, 2},
		"another refusal":        {"access denied", true, 1},
		"not patient":            {AdmissionNotReady, false, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var writes atomic.Int32
			source := newFixture(t, func(w http.ResponseWriter, r *http.Request) {
				if body, _ := io.ReadAll(r.Body); string(body) != "{}" {
					t.Errorf("got the body %q", body)
				}
				if w.Header().Set("Content-Type", "application/json"); writes.Add(1) == 1 {
					w.WriteHeader(http.StatusForbidden)
					fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 403, "message": %q}`, tc.refusal)
				}
			}).open().source
			source.Patient = tc.patient
			s, err := Open(source)
			if err != nil {
				t.Fatal(err)
			}
			defer s.Close()
			err = s.REST.Post().AbsPath("/api/v1/namespaces").Body([]byte("{}")).Do(t.Context()).Error()
			if refused := tc.writes == 1; writes.Load() != tc.writes || refused != (err != nil) || refused && err.Error() != tc.refusal {
				t.Errorf("got %v after %d writes", err, writes.Load())
			}
		})
	}
}
