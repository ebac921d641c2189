package gateway

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	startingReport = "[+]etcd ok\n[-]poststarthook/kcp-start-informers failed: reason withheld\nreadyz check failed"
	sickReport     = "[-]etcd failed: reason withheld\n[+]poststarthook/kcp-start-informers ok\nreadyz check failed"
)

// answering is a kcp that gives one answer to all but /readyz, which fails if there is a report. It counts those questions.
func answering(code int, words, report string, asked *int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/readyz") {
			w.WriteHeader(code)
			fmt.Fprint(w, words)
		} else if *asked++; report != "" {
			http.Error(w, report, http.StatusInternalServerError)
		}
	}
}

func TestAnswersOfAStartingKCPBecomeAnOutage(t *testing.T) {
	const object, discovery = "/clusters/team/api/v1/namespaces/shop/pods/web", "/clusters/team/apis/apps/v1"
	for name, c := range map[string]struct {
		method, path  string
		code          int
		words, report string
		outage        bool
		// questions are those for /readyz, in two requests.
		questions int
	}{
		"not found":              {http.MethodGet, object, 404, "", startingReport, true, 2},
		"forbidden":              {http.MethodPut, object, 403, "no", startingReport, true, 2},
		"unauthorized":           {http.MethodGet, object, 401, "", startingReport, true, 2},
		"a part of discovery":    {http.MethodGet, discovery, 200, "{}", startingReport, true, 2},
		"admission is not ready": {http.MethodPut, object, 403, "not yet ready to handle request", "", true, 0},
		"a write that was made":  {http.MethodPut, object, 200, "{}", startingReport, false, 0},
		"a true refusal":         {http.MethodPut, object, 403, strings.Repeat("no", smallAnswer), "", false, 1},
		"another check fails":    {http.MethodGet, object, 404, "gone", sickReport, false, 1},
	} {
		questions := 0
		kcp := connectTo(t, answering(c.code, c.words, c.report, &questions))
		for range 2 {
			answer := httptest.NewRecorder()
			kcp.proxy().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), c.method, c.path, http.NoBody))
			outage := answer.Code == http.StatusServiceUnavailable && answer.Header().Get("Retry-After") == "1"
			if passed := answer.Code == c.code && answer.Body.String() == c.words; c.outage != outage || c.outage == passed {
				t.Errorf("%s: the answer is %d, with %v: %.100s", name, answer.Code, answer.Header(), answer.Body)
			}
		}
		if questions < c.questions || c.questions == 0 && questions > 0 {
			t.Errorf("%s: kcp was asked %d times whether it is ready, want %d", name, questions, c.questions)
		}
	}
}

func TestAStartingKCPRevokesNoTunnel(t *testing.T) {
	kcp := connectTo(t, answering(http.StatusForbidden, "", startingReport, new(0)))
	agent, err := kcp.callerWith(http.Header{"Authorization": {"Bearer agent"}}, "/clusters/team")
	if err == nil {
		err = agent.actsFor(t.Context(), "east")
	}
	if !apierrors.IsServiceUnavailable(err) {
		t.Errorf("the check of the agent's rights gives %v, want an outage", err)
	}
}
