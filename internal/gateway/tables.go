package gateway

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

// maxJoined bounds the objects that go into one page of a table.
const maxJoined = 16 << 20

// listedPath has the group and the resource of a list.
var listedPath = regexp.MustCompile(`^(?:/clusters/[^/]+)?/(?:api|apis/([^/]+))/[^/]+/(?:namespaces/[^/]+/)?([^/]+)/?$`)

var (
	errNoTable     = errors.New("kcp has failed to make the table")
	errTooManyRows = apierrors.NewRequestEntityTooLargeError("the objects in one page of a table may have 16 MiB at most: lower kubectl's --chunk-size")
)

// wholeRows puts the objects into a table's rows, as kubectl asks for with --sort-by. kcp fails to for a built-in kind that a
// CRD serves. The gateway then asks it for the table and for the objects separately.
type wholeRows struct {
	next http.Handler
	kcp  *upstream
}

func (h wholeRows) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet || !strings.Contains(r.Header.Get("Accept"), "as=Table") ||
		r.URL.Query().Get("includeObject") != string(metav1.IncludeObject) || addressOf(r).subresource != "" {
		h.next.ServeHTTP(w, r)
		return
	}
	// The failure would take kcp as long as an answer.
	if list := listedPath.FindStringSubmatch(r.URL.Path); list != nil && isList(r) && (address{group: list[1], resource: list[2]}).isPublished() {
		h.join(w, r)
		return
	}
	proxy := h.kcp.proxy()
	proxy.ModifyResponse = func(answer *http.Response) error {
		if answer.StatusCode == http.StatusInternalServerError && !r.URL.Query().Has("watch") {
			return errNoTable
		}
		return nil
	}
	refuse := proxy.ErrorHandler
	proxy.ErrorHandler = func(w http.ResponseWriter, out *http.Request, err error) {
		if errors.Is(err, errNoTable) {
			h.join(w, r)
		} else {
			refuse(w, out, err)
		}
	}
	proxy.ServeHTTP(w, r)
}

func (h wholeRows) join(w http.ResponseWriter, r *http.Request) {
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
		objects, err := objectsOf(c, r, table.ResourceVersion)
		for i, row := range table.Rows {
			if object, found := objects[gjson.GetBytes(row.Object.Raw, "metadata.uid").Str]; found {
				table.Rows[i].Object.Raw = []byte(object)
			}
		}
		return table, err
	}).ServeHTTP(w, r)
}

// objectsOf returns, by their UIDs, the objects that a request is for, as they were when their table was made.
func objectsOf(c *caller, r *http.Request, version string) (map[string]string, error) {
	query := r.URL.Query()
	if query.Get("continue") == "" && isList(r) { // Such a token has the version in it.
		query.Set("resourceVersion", version)
		query.Set("resourceVersionMatch", string(metav1.ResourceVersionMatchExact))
	}
	stream, err := c.client.Get().RequestURI(r.URL.EscapedPath()+"?"+query.Encode()).SetHeader("Accept", runtime.ContentTypeJSON).Stream(r.Context())
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, stream, maxJoined))
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, errTooManyRows
	} else if err != nil {
		return nil, err
	}
	whole := gjson.ParseBytes(answer)
	objects := map[string]string{}
	for _, object := range append(whole.Get("items").Array(), whole) {
		objects[object.Get("metadata.uid").Str] = object.Raw
	}
	return objects, nil
}
