package gateway

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/cache"
	"k8s.io/utils/clock"

	"github.com/kcp-syncer/syncer/internal/gateway/discovery"
	"github.com/kcp-syncer/syncer/internal/gateway/swagger"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// discoveryPatience bounds what a silent cluster adds to a client's start.
const discoveryPatience = 2 * time.Second

const aggregatedKind = "APIGroupDiscoveryList"

// discoveryPath has the workspace, the core group's version, and another group's name and version.
var discoveryPath = regexp.MustCompile(`^(/clusters/[^/]+)?/(?:(api)(?:/(v1))?|apis(?:/([^/]+)(?:/([^/]+))?)?)/?$`)

// withDiscovery adds the handlers that describe a workspace.
func withDiscovery(h http.Handler, agents locator) http.Handler {
	h = openAPI{h, agents}
	h = openAPIV2{h, agents, swagger.NewCache()}
	h = versions{h, agents, cache.NewLRUExpireCache(maxVersions)}
	return apiLists{h, agents, discovery.NewMemory(clock.RealClock{})}
}

// apiLists answers with the documents of discovery in which kcp's lack something.
type apiLists struct {
	next http.Handler
	locator
	memory *discovery.Memory
}

func (h apiLists) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := discoveryPath.FindStringSubmatch(r.URL.Path)
	if path == nil || r.Method != http.MethodGet || !discovery.Completes(path[4]) {
		h.next.ServeHTTP(w, r)
		return
	}
	c, err := h.kcp.callerOf(r, path[1])
	if err != nil {
		h.next.ServeHTTP(w, r) // kcp decides what a caller without a token may see.
		return
	}
	workspace, gv := h.workspaceOf(r.Context(), c), schema.GroupVersion{Group: path[4], Version: path[3] + path[5]}
	workspace.Route = cmp.Or(path[1], r.Header.Get("Authorization"))
	isCore, form := path[2] != "", aggregatedForm(r.Header.Get("Accept"))
	var document any
	contentType := runtime.ContentTypeJSON
	switch {
	case gv.Version != "":
		document, err = resourceList(r.Context(), workspace, gv)
	case gv.Group == "" && form != "":
		contentType += fmt.Sprintf(";g=%s;v=%s;as=%s", apidiscoveryv2.GroupName, form, aggregatedKind)
		document, err = h.aggregatedList(r.Context(), workspace, isCore, form)
	case !isCore:
		document, err = groupList(r.Context(), workspace, gv.Group)
	}
	if err != nil {
		tunnel.Refuse(w, err)
	} else if document == nil {
		h.next.ServeHTTP(w, r)
	} else {
		answerWithTag(w, r, contentType, document)
	}
}

// workspaceOf returns one that asks the clusters for their metrics API once at most.
func (h apiLists) workspaceOf(ctx context.Context, c *caller) discovery.Workspace {
	return discovery.Workspace{Read: c.read, HasMetrics: sync.OnceValue(func() bool {
		ctx, cancel := context.WithTimeout(ctx, discoveryPatience)
		defer cancel()
		return anyAgent(ctx, h.agentsOf(ctx, c), func(ctx context.Context, t *tunnel.Tunnel) bool { return t.HasMetrics(ctx) })
	})}
}

// aggregatedForm returns the version of the aggregated form that a client prefers, or nothing if it prefers the plain form.
// The two versions differ only in their names.
func aggregatedForm(accept string) string {
	for clause := range strings.SplitSeq(accept, ",") {
		_, wants, _ := mime.ParseMediaType(clause)
		if wants["as"] == "" {
			break
		}
		if wants["as"] == aggregatedKind && wants["g"] == apidiscoveryv2.GroupName && (wants["v"] == "v2" || wants["v"] == "v2beta1") {
			return wants["v"]
		}
	}
	return ""
}

// resourceList returns nil for a version that is not served.
func resourceList(ctx context.Context, workspace discovery.Workspace, gv schema.GroupVersion) (any, error) {
	resources, err := workspace.Resources(ctx, gv)
	if len(resources) == 0 {
		return nil, err
	}
	return metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: gv.String(), APIResources: resources}, err
}

// groupList returns all groups, or the one that is named. It returns nil for a group that is not served.
func groupList(ctx context.Context, workspace discovery.Workspace, name string) (any, error) {
	groups, err := workspace.Groups(ctx)
	if name == "" {
		return metav1.APIGroupList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroupList"}, Groups: groups}, err
	}
	for _, group := range groups {
		if group.Name == name {
			group.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "APIGroup"}
			return group, nil
		}
	}
	return nil, err
}

func (h apiLists) aggregatedList(ctx context.Context, workspace discovery.Workspace, isCore bool, form string) (_ any, err error) {
	list := apidiscoveryv2.APIGroupDiscoveryList{TypeMeta: metav1.TypeMeta{APIVersion: apidiscoveryv2.GroupName + "/" + form, Kind: aggregatedKind}}
	if isCore {
		list.Items, err = workspace.AggregatedCore(ctx)
	} else {
		go workspace.HasMetrics() // The clusters answer while kcp is being read.
		list.Items, err = workspace.AggregatedGroups(ctx, h.memory)
	}
	return list, err
}

// answerWithTag answers 304 to a client that has the document already.
func answerWithTag(w http.ResponseWriter, r *http.Request, contentType string, document any) {
	body, err := json.Marshal(document)
	if err != nil {
		tunnel.Refuse(w, err)
		return
	}
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Cache-Control", "no-cache, private")
	w.Header().Set("Vary", "Accept")
	w.Header().Set("Etag", fmt.Sprintf(`"%X"`, sha256.Sum256(body)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(body))
}
