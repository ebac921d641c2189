package swagger

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

// server has one document with one definition, and always gives it the same tag.
type server struct {
	document  string
	downloads int
}

func describing(name, description string) *server {
	return &server{document: fmt.Sprintf(`{"components": {"schemas": {%q: {"type": "object", "description": %q}}}}`, name, description)}
}

func (s *server) get(header http.Header) (*http.Response, error) {
	answer := httptest.NewRecorder()
	answer.Header().Set("Etag", `"tag"`)
	http.ServeContent(answer, &http.Request{Method: http.MethodGet, Header: header}, "", time.Time{}, strings.NewReader(s.document))
	if answer.Code == http.StatusOK {
		s.downloads++
	}
	return answer.Result(), nil
}

func (s *server) fetch(t *testing.T, c *Cache, workspace string) *Part {
	t.Helper()
	part, err := c.Fetch(Origin{Workspace: workspace, Path: "/openapi/v3/apis/a.io/v1"}, s.get)
	if err != nil {
		t.Fatal(err)
	}
	return part
}

func TestWorkspaceGetsOnlyWhatItsServerSent(t *testing.T) {
	c, shop := NewCache(), describing("Secret", "")
	first := shop.fetch(t, c, "shop")
	if shop.fetch(t, c, "shop") != first || shop.downloads != 1 {
		t.Errorf("an unchanged document was downloaded %d times", shop.downloads)
	}
	if got := describing("Other", "").fetch(t, c, "neighbour").definitions[0].name; got != "Other" {
		t.Errorf("a document with the same path and tag has %s", got)
	}
	if describing("Secret", "").fetch(t, c, "twin") != first {
		t.Error("the same document is kept twice")
	}
	refused, err := c.Fetch(Origin{Workspace: "shop", Path: "/openapi/v3/apis/a.io/v1"}, func(http.Header) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}, nil
	})
	if refused != nil || err == nil {
		t.Error("a caller whom the server refuses gets the document")
	}
}

func TestCacheStaysBounded(t *testing.T) {
	c, long := NewCache(), strings.Repeat("a", 1000)
	c.limit = 20_000
	first := describing("Kind", long)
	first.fetch(t, c, "first")
	for i := range 100 {
		describing(fmt.Sprint("Kind", i), long).fetch(t, c, fmt.Sprint(i))
	}
	if c.size > c.limit || c.parts.Len() >= 10 || c.parts.Len() < 2 {
		t.Errorf("it has %d parts of %d bytes", c.parts.Len(), c.size)
	}
	if first.fetch(t, c, "first") == nil || first.downloads != 2 {
		t.Error("a document that was forgotten is not downloaded again")
	}
}

func TestUnfitDocuments(t *testing.T) {
	for _, document := range []string{"<html>", `{"paths": {"/a": 1}}`, `{"paths": {"no-slash": {}}}`, describing("Kind", strings.Repeat("a", maxDocument)).document} {
		c, s := NewCache(), &server{document: document}
		for range 2 {
			if _, err := c.Fetch(Origin{}, s.get); !errors.Is(err, ErrUnfit) || s.downloads != 1 || c.Last(Origin{}) != nil {
				t.Errorf("%.40s gives %v, after %d downloads", document, err, s.downloads)
			}
		}
	}
}
