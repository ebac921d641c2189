package gateway

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

const never = time.Hour

// flooding stands for kcp behind the limits. It writes until a write fails, and then says so.
type flooding struct {
	*httptest.Server
	// cut has the path of each answer whose write failed. A value on wake ends the silence of a quiet watch.
	cut  chan string
	wake chan struct{}
}

func startFlooding(t *testing.T, l limits, http2 bool) *flooding {
	f := &flooding{cut: make(chan string, 100), wake: make(chan struct{})}
	f.Server = httptest.NewUnstartedServer(newReaders(f, l))
	f.EnableHTTP2 = http2
	f.StartTLS()
	t.Cleanup(f.Close)
	return f
}

func (f *flooding) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Query().Has("stranger") {
		w.WriteHeader(http.StatusForbidden)
	}
	if r.URL.Query().Has("quiet") {
		_ = http.NewResponseController(w).Flush()
		select {
		case <-f.wake:
			_, _ = io.WriteString(w, "event")
		case <-r.Context().Done():
		}
		return
	}
	for chunk := make([]byte, 64<<10); ; {
		if _, err := w.Write(chunk); err != nil {
			f.cut <- r.URL.Path
			return
		}
	}
}

// open sends a request, and reads nothing of the answer's body.
func (f *flooding) open(t *testing.T, path, token string, code int) io.ReadCloser {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, f.URL+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", token)
	answer, err := f.Client().Do(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { answer.Body.Close() })
	if answer.StatusCode != code {
		t.Fatalf("%s got %s, want %d", path, answer.Status, code)
	}
	return answer.Body
}

func TestStalledReaderIsCutOffAndAQuietWatchIsNot(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		f := startFlooding(t, limits{lists: 1, listPatience: never, behind: 9, behindAfter: 100 * time.Millisecond, stalledAfter: 500 * time.Millisecond}, http2)
		const pods = "/clusters/shop/api/v1/pods"
		quiet := f.open(t, pods+"?watch=true&quiet", "", http.StatusOK)
		log := f.open(t, "/clusters/shop/api/v1/namespaces/shop/pods/web/log", "", http.StatusOK)
		f.open(t, pods+"?watch=true", "", http.StatusOK)
		f.open(t, pods, "", http.StatusOK)
		f.open(t, pods, "", http.StatusOK) // It has its turn when the first has been cut off.
		for range 3 {
			if path := <-f.cut; path != pods {
				t.Fatalf("%s was cut off", path)
			}
		}
		close(f.wake)
		if event, err := io.ReadAll(quiet); string(event) != "event" || err != nil {
			t.Errorf("the quiet watch got %q, %v", event, err)
		}
		if _, err := io.CopyN(io.Discard, log, 32<<20); err != nil {
			t.Errorf("the log in a pager did not go on: %v", err)
		}
	}
}

func TestWorkspaceHasAShareOfLists(t *testing.T) {
	f := startFlooding(t, limits{lists: 2, listPatience: 200 * time.Millisecond, behindAfter: never}, true)
	ofPod := "Bearer e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"kubernetes.io": {"clusterName": "shop"}}`)) + ".signature"
	for range 3 {
		f.open(t, "/clusters/shop/api/v1/secrets?stranger&quiet", "", http.StatusForbidden)
	}
	f.open(t, "/clusters/shop/api/v1/secrets?quiet", "", http.StatusOK)
	f.open(t, "/apis/apps/v1/namespaces/shop/deployments?quiet&watch=false", ofPod, http.StatusOK)
	words, _ := io.ReadAll(f.open(t, "/clusters/shop/api/v1/namespaces/shop/pods/?quiet", "", http.StatusTooManyRequests))
	if !strings.Contains(string(words), "its share") {
		t.Errorf("the refusal is %s", words)
	}
	for _, path := range []string{"shop/api/v1/pods?watch=1&quiet", "shop/api/v1/namespaces/shop/pods/web?quiet", "neighbour/api/v1/pods?quiet"} {
		f.open(t, "/clusters/"+path, "", http.StatusOK)
	}
}

func TestWorkspaceHasAShareOfReadersThatAreBehind(t *testing.T) {
	f := startFlooding(t, limits{behind: 1, behindAfter: 100 * time.Millisecond, stalledAfter: never}, true)
	neighbour := f.open(t, "/clusters/neighbour/api/v1/pods?watch=1", "", http.StatusOK)
	for range 3 {
		f.open(t, "/clusters/shop/api/v1/pods?watch=1", "", http.StatusOK)
	}
	for range 2 {
		if path := <-f.cut; !strings.Contains(path, "shop") {
			t.Fatalf("%s was cut off", path)
		}
	}
	if _, err := io.CopyN(io.Discard, neighbour, 32<<20); err != nil {
		t.Errorf("the neighbour could not catch up: %v", err)
	}
}
