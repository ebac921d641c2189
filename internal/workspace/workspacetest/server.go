package workspacetest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/managedfields/managedfieldstest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/identity"
)

type place struct{ resource, namespace, name string }

func placeOf(u *unstructured.Unstructured) place {
	resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
	return place{resource.Resource, u.GetNamespace(), u.GetName()}
}

// memory stands in for an API server, as an http.RoundTripper. Its watches stay silent, and it deletes nothing.
type memory struct {
	side               string
	forbidden, refused string // resources
	written            func(string)

	mu      sync.Mutex
	objects map[place]*unstructured.Unstructured
	version int
}

func (m *memory) store(u *unstructured.Unstructured) *unstructured.Unstructured {
	m.version++
	u.SetResourceVersion(strconv.Itoa(m.version))
	u.SetUID(cmp.Or(u.GetUID(), types.UID(m.side+"-"+u.GetName())))
	m.objects[placeOf(u)] = u
	return u
}

var resourcePath = regexp.MustCompile(`^/(?:api|apis/[^/]+)/[^/]+(?:/namespaces/([^/]+))?/([^/]+)(?:/([^/]+))?(?:/([^/]+))?$`)

func (m *memory) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Query().Has("watch") {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	if r.URL.Path == "/readyz" {
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	}
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body) // It is in memory.
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	parts := resourcePath.FindStringSubmatch(r.URL.Path)
	code, answer := http.StatusOK, m.answer(r, place{parts[2], parts[1], parts[3]}, parts[4], body)
	if refusal, refused := answer.(*apierrors.StatusError); refused {
		status := refusal.Status()
		status.APIVersion, status.Kind = "v1", "Status"
		code, answer = int(status.Code), status
	} else if err, failed := answer.(error); failed {
		return nil, err
	}
	data, err := json.Marshal(answer)
	return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(data))}, err
}

// answer returns an object or an error.
func (m *memory) answer(r *http.Request, at place, subresource string, body []byte) any {
	have, resource := m.objects[at], schema.GroupResource{Resource: at.resource}
	note := func(verb, detail string) {
		m.written(strings.TrimSpace(fmt.Sprintf("%s %s %s/%s %s", m.side, verb, at.resource, at.name, detail)))
	}
	switch contentType := types.PatchType(r.Header.Get("Content-Type")); {
	case at.resource == m.forbidden, at.resource == m.refused && r.Method != http.MethodGet:
		return apierrors.NewForbidden(resource, at.name, fmt.Errorf(`User "agent" cannot %s resource %q`, strings.ToLower(r.Method), at.resource)) //nolint:staticcheck // These are the authorizer's words.
	case r.URL.Query().Has("dryRun"):
		return decode(body)
	case r.Method == http.MethodGet && at.name == "":
		return m.list(at, r)
	case at.resource == "selfsubjectreviews":
		return decode([]byte(`{"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "status": {"userInfo": {"username": "agent"}}}`))
	case subresource == "token":
		note("create", "token")
		return issue(have, body)
	case r.Method == http.MethodPost:
		u := decode(body)
		at.name = u.GetName()
		note("create", u.GetKind()+" "+unstructuredText(u, "reason"))
		return m.store(u)
	case contentType == types.ApplyYAMLPatchType:
		u := decode(body)
		if have != nil && u.GetResourceVersion() != "" && u.GetResourceVersion() != have.GetResourceVersion() {
			return apierrors.NewConflict(resource, at.name, io.EOF)
		}
		note("apply", "")
		return m.apply(have, u)
	case have == nil:
		return apierrors.NewNotFound(resource, at.name)
	case r.Method == http.MethodDelete:
		note("delete", "")
	case r.Method == http.MethodPatch && contentType == types.JSONPatchType:
		var operations []struct {
			Path  string
			Value json.RawMessage
		}
		_ = json.Unmarshal(body, &operations) // The first is a condition.
		note(strings.TrimPrefix(operations[1].Path, "/"), string(operations[1].Value))
		patch, _ := jsonpatch.DecodePatch(body)
		return m.patch(have, patch.Apply)
	case r.Method == http.MethodPatch:
		note("patch", conditions.ReplaceAllString(string(body), ""))
		return m.patch(have, func(current []byte) ([]byte, error) { return jsonpatch.MergePatch(current, body) })
	}
	return have
}

var conditions = regexp.MustCompile(`,?"(resourceVersion|uid)":"[^"]*"`)

func decode(body []byte) *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	_ = u.UnmarshalJSON(body) // The code under test has written it.
	return u
}

func unstructuredText(u *unstructured.Unstructured, path ...string) string {
	text, _, _ := unstructured.NestedString(u.Object, path...)
	return text
}

func (m *memory) list(at place, r *http.Request) any {
	items, query := []any{}, r.URL.Query()
	name := strings.TrimPrefix(query.Get("fieldSelector"), "metadata.name=")
	for _, p := range slices.SortedFunc(maps.Keys(m.objects), func(a, b place) int { return cmp.Compare(a.name, b.name) }) {
		_, labelled := m.objects[p].GetLabels()[query.Get("labelSelector")]
		if p.resource == at.resource && (at.namespace == "" || p.namespace == at.namespace) && (name == "" || p.name == name) && (labelled || !query.Has("labelSelector")) {
			items = append(items, m.objects[p].Object)
		}
	}
	return map[string]any{"apiVersion": "v1", "kind": "List", "metadata": metav1.ListMeta{ResourceVersion: strconv.Itoa(m.version)}, "items": items}
}

// issue returns a token that is good for an hour, and has no signature.
func issue(account *unstructured.Unstructured, body []byte) any {
	request, claims := decode(body), identity.Claims{IssuedAt: time.Now().Unix(), Expiry: time.Now().Add(time.Hour).Unix()}
	claims.Kubernetes.Account = identity.Named{Name: account.GetName(), UID: account.GetUID()}
	claims.Kubernetes.Anchor.UID = types.UID(unstructuredText(request, "spec", "boundObjectRef", "uid"))
	request.Object["status"] = map[string]any{"token": Token(claims)}
	return request
}

// Token returns one with those claims.
func Token(claims identity.Claims) string {
	payload, _ := json.Marshal(claims) // They are plain values.
	return "." + base64.RawURLEncoding.EncodeToString(payload) + "."
}

func (m *memory) apply(have, u *unstructured.Unstructured) any {
	if have == nil {
		have = &unstructured.Unstructured{}
		have.SetGroupVersionKind(u.GroupVersionKind())
	}
	manager := managedfieldstest.NewFakeFieldManager(managedfields.NewDeducedTypeConverter(), u.GroupVersionKind())
	applied, err := manager.Apply(have, u, api.FieldManager, true)
	if err != nil {
		return err
	}
	return m.store(applied.(*unstructured.Unstructured))
}

func (m *memory) patch(have *unstructured.Unstructured, change func([]byte) ([]byte, error)) any {
	current, err := have.MarshalJSON()
	if err == nil {
		current, err = change(current)
	}
	if err != nil {
		return err
	}
	return m.store(decode(current))
}
