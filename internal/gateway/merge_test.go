package gateway

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

const (
	inShop    = "/clusters/root/api/v1/namespaces/shop/"
	userToken = "Bearer user"
	strategic = string(types.StrategicMergePatchType)
	setImage  = `{"spec": {"containers": [{"name": "side", "image": "new"}]}}`
)

// fakeKCP has one Pod. It applies JSON merge patches, and answers any other patch with 202.
type fakeKCP struct {
	// name is the Pod's, if that is not web.
	name string
	// rivals is how many reads are followed at once by someone else's write.
	rivals int
	// refusal answers each patch.
	refusal error

	mu       sync.Mutex
	pod      corev1.Pod
	requests []string
}

func (k *fakeKCP) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.URL.Path, "/readyz") {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.requests = append(k.requests, r.Method+" "+strings.TrimPrefix(strings.TrimSuffix(r.URL.RequestURI(), "?timeout="+askTimeout.String()), inShop))
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.Header.Get("Authorization") != userToken:
		tunnel.Refuse(w, apierrors.NewUnauthorized("kcp does not know you"))
	case r.Method == http.MethodPatch && r.Header.Get("Content-Type") != string(types.MergePatchType):
		w.WriteHeader(http.StatusAccepted)
	case !strings.HasPrefix(r.URL.Path, inShop+"pods/"+k.pod.Name):
		tunnel.Refuse(w, apierrors.NewNotFound(corev1.Resource("pods"), filepath.Base(r.URL.Path)))
	case r.Method == http.MethodGet:
		_ = json.NewEncoder(w).Encode(k.pod)
		if k.rivals--; k.rivals >= 0 {
			k.pod.Spec.Containers[0].Image = "rival"
			k.bump()
		}
	case k.refusal != nil:
		tunnel.Refuse(w, k.refusal)
	default:
		if err := k.patch(r); err != nil {
			tunnel.Refuse(w, err)
		} else {
			_ = json.NewEncoder(w).Encode(k.pod)
		}
	}
}

func (k *fakeKCP) patch(r *http.Request) error {
	current, _ := json.Marshal(k.pod)
	patch, _ := io.ReadAll(r.Body)
	patched, err := jsonpatch.MergePatch(current, patch)
	var pod corev1.Pod
	if err := cmp.Or(err, json.Unmarshal(patched, &pod)); err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	if pod.ResourceVersion != "" && pod.ResourceVersion != k.pod.ResourceVersion {
		return apierrors.NewConflict(corev1.Resource("pods"), pod.Name, nil)
	}
	if !r.URL.Query().Has("dryRun") {
		k.pod = pod
		k.bump()
	}
	return nil
}

func (k *fakeKCP) bump() {
	version, _ := strconv.Atoi(k.pod.ResourceVersion)
	k.pod.ResourceVersion = strconv.Itoa(version + 1)
}

// state has the Pod's images and conditions.
func (k *fakeKCP) state() string {
	var words []string
	for _, c := range k.pod.Spec.Containers {
		words = append(words, c.Image)
	}
	for _, c := range k.pod.Status.Conditions {
		words = append(words, string(c.Type)+"="+string(c.Status))
	}
	return strings.Join(words, " ")
}

// start returns a gateway in front of it.
func (k *fakeKCP) start(t *testing.T) http.Handler {
	k.pod = corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Name: cmp.Or(k.name, "web"), ResourceVersion: "1"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "old"}, {Name: "side", Image: "old"}}},
		Status:     corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: "Ready", Status: "True"}}},
	}
	return newChain(t.Context(), Options{}, connectTo(t, k), tunnel.Replica{}, &tunnels{}, &currentCallback{})
}

func connectTo(t *testing.T, standIn http.Handler) *upstream {
	listening, file := httptest.NewServer(standIn), filepath.Join(t.TempDir(), "kubeconfig")
	t.Cleanup(listening.Close)
	if err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"kcp": {Server: listening.URL}},
		Contexts: map[string]*clientcmdapi.Context{"kcp": {Cluster: "kcp"}}, CurrentContext: "kcp",
	}, file); err != nil {
		t.Fatal(err)
	}
	server, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: file, Anonymous: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	kcp, err := newUpstream(server)
	if err != nil {
		t.Fatal(err)
	}
	return kcp
}

func sendPatch(gateway http.Handler, path, contentType, token, patch string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(http.MethodPatch, path, strings.NewReader(patch)), httptest.NewRecorder()
	request.Header.Set("Content-Type", contentType)
	request.Header.Set("Authorization", token)
	gateway.ServeHTTP(answer, request)
	return answer
}

func TestMerging(t *testing.T) {
	const attempt, unchanged, changed = "GET pods/web;PATCH pods/web;", "old old Ready=True", "old new Ready=True"
	withVersion := func(version string) string {
		return `{"metadata": {"resourceVersion": ` + version + `}, ` + setImage[1:]
	}
	for name, c := range map[string]struct {
		kcp                     *fakeKCP
		path, token, patch      string
		code                    int
		answer, requests, state string
	}{
		"a list":                   {code: 200, answer: `"image":"new"`, requests: attempt, state: changed},
		"a dry run":                {path: "pods/web?dryRun=All", code: 200, requests: "GET pods/web;PATCH pods/web?dryRun=All;", state: unchanged},
		"a conflict starts over":   {kcp: &fakeKCP{rivals: 2}, code: 200, requests: strings.Repeat(attempt, 3), state: "rival new Ready=True"},
		"conflicts without an end": {kcp: &fakeKCP{rivals: 99}, code: 409, answer: "has been modified", requests: strings.Repeat(attempt, 20), state: "rival old Ready=True"},

		"its own version":            {patch: withVersion(`"1"`), code: 200, requests: attempt, state: changed},
		"its own version, outdated":  {patch: withVersion(`"0"`), code: 409, requests: attempt, state: unchanged},
		"its own version, overtaken": {kcp: &fakeKCP{rivals: 1}, patch: withVersion(`"1"`), code: 409, requests: attempt, state: "rival old Ready=True"},
		"a version taken out":        {kcp: &fakeKCP{rivals: 1}, patch: withVersion(`null`), code: 200, requests: attempt + attempt, state: "rival new Ready=True"},

		"status": {
			path: "pods/web/status", patch: `{"status": {"conditions": [{"type": "Gate", "status": "False"}]}}`,
			code: 200, requests: "GET pods/web;PATCH pods/web/status;", state: "old old Gate=False Ready=True",
		},
		"an object called status": {kcp: &fakeKCP{name: "status"}, path: "pods/status", code: 200, requests: "GET pods/status;PATCH pods/status;", state: changed},

		"the largest patch": {patch: setImage + strings.Repeat(" ", maxBody-len(setImage)), code: 200, requests: attempt, state: changed},
		"too large":         {patch: setImage + strings.Repeat(" ", maxBody-len(setImage)+1), code: 413, answer: "3 MiB", state: unchanged},
		"a bad patch":       {patch: `{"spec": `, code: 400, answer: "cannot be merged", requests: "GET pods/web;", state: unchanged},
		"no such object":    {path: "pods/none", code: 404, answer: `\"none\" not found`, requests: "GET pods/none;", state: unchanged},
		"a stranger":        {token: "Bearer stranger", code: 401, answer: "kcp does not know you", requests: "GET pods/web;", state: unchanged},
		"kcp's refusal":     {kcp: &fakeKCP{refusal: apierrors.NewBadRequest("not today")}, code: 400, answer: "not today", requests: attempt, state: unchanged},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			kcp := cmp.Or(c.kcp, &fakeKCP{})
			answer := sendPatch(kcp.start(t), inShop+cmp.Or(c.path, "pods/web"), strategic, cmp.Or(c.token, userToken), cmp.Or(c.patch, setImage))
			if answer.Code != c.code || !strings.Contains(answer.Body.String(), c.answer) {
				t.Errorf("the answer is %d %s, want %d with %q", answer.Code, answer.Body, c.code, c.answer)
			}
			kcp.mu.Lock()
			defer kcp.mu.Unlock()
			if got, want := strings.Join(kcp.requests, ";"), strings.TrimSuffix(c.requests, ";"); got != want {
				t.Errorf("kcp got %q, want %q", got, want)
			}
			if got := kcp.state(); got != c.state {
				t.Errorf("the Pod has %q, want %q", got, c.state)
			}
		})
	}
}

func TestWhichPatchesAreMerged(t *testing.T) {
	const merged, passedOn = http.StatusOK, http.StatusAccepted
	for name, c := range map[string]struct {
		path, contentType string
		code              int
	}{
		"a strategic merge patch":  {code: merged},
		"a charset":                {contentType: strategic + "; charset=utf-8", code: merged},
		"another type of patch":    {contentType: string(types.JSONPatchType), code: passedOn},
		"a kind of kcp's own":      {path: inShop + "configmaps/web", code: passedOn},
		"another subresource":      {path: inShop + "replicationcontrollers/web/binding", code: passedOn},
		"a custom kind's namesake": {path: "/apis/example.com/v1/namespaces/shop/pods/web", code: passedOn},
		"a cluster-scoped object":  {path: "/api/v1/namespaces/shop", code: passedOn},
	} {
		t.Run(name, func(t *testing.T) {
			answer := sendPatch(new(fakeKCP).start(t), cmp.Or(c.path, inShop+"pods/web"), cmp.Or(c.contentType, strategic), userToken, setImage)
			if answer.Code != c.code {
				t.Errorf("the answer is %d %s, want %d", answer.Code, answer.Body, c.code)
			}
		})
	}
}
