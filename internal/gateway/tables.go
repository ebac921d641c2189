package gateway

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

// tablePath has the group, and the name if the path is that of one object.
var tablePath = regexp.MustCompile(`^(?:/clusters/[^/]+)?/(?:api|apis/([^/]+))/[^/]+/(?:namespaces/[^/]+/)?([^/]+)(?:/([^/]+))?/?$`)

// wholeRows puts the objects into a table's rows, as kubectl asks for with --sort-by. kcp fails to for a built-in kind that a
// CRD serves, so the gateway asks it for the table and for the objects separately.
type wholeRows struct {
	next http.Handler
	kcp  *upstream
}

func (h wholeRows) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !wantsWholeRows(r) {
		h.next.ServeHTTP(w, r)
		return
	}
	c, err := h.kcp.callerOf(r, "")
	if err != nil {
		tunnel.Refuse(w, err)
		return
	}
	query := r.URL.Query()
	query.Set("includeObject", string(metav1.IncludeMetadata))
	r = r.Clone(r.Context())
	r.URL.RawQuery = query.Encode()
	amend(h.kcp.proxy(), func(body []byte) (any, error) {
		var table metav1.Table
		if err := json.Unmarshal(body, &table); err != nil || table.Kind != "Table" {
			return json.RawMessage(body), err
		}
		objects, err := objectsOf(r.Context(), c, r.URL, table.ResourceVersion)
		for i, row := range table.Rows {
			if object, found := objects[gjson.GetBytes(row.Object.Raw, "metadata.uid").Str]; found {
				table.Rows[i].Object.Raw = []byte(object)
			}
		}
		return table, err
	}).ServeHTTP(w, r)
}

func wantsWholeRows(r *http.Request) bool {
	if !strings.Contains(r.Header.Get("Accept"), "as=Table") || r.Method != http.MethodGet {
		return false
	}
	path, query := tablePath.FindStringSubmatch(r.URL.Path), r.URL.Query()
	return path != nil && catalog.Native(path[1]) && !servedByKCP[path[2]] && !query.Has("watch") && query.Get("includeObject") == string(metav1.IncludeObject)
}

// objectsOf returns, by their UIDs, the objects at an address as they were when their table was made.
func objectsOf(ctx context.Context, c *caller, address *url.URL, version string) (map[string]string, error) {
	query := address.Query()
	if query.Get("continue") == "" && tablePath.FindStringSubmatch(address.Path)[3] == "" { // Such a token has the version in it.
		query.Set("resourceVersion", version)
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	}
	var answer json.RawMessage
	if err := c.ask(ctx, c.client.Get().RequestURI(address.EscapedPath()+"?"+query.Encode()), &answer); err != nil {
		return nil, err
	}
	whole := gjson.ParseBytes(answer)
	objects := map[string]string{}
	for _, object := range append(whole.Get("items").Array(), whole) {
		objects[object.Get("metadata.uid").Str] = object.Raw
	}
	return objects, nil
}
