package gateway

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kcp-syncer/syncer/internal/gateway/swagger"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

var swaggerPath = regexp.MustCompile(`^(/clusters/[^/]+)?/openapi/v2$`)

// parallelDocuments bounds the documents that one answer has in memory unconverted.
const parallelDocuments = 4

// openAPIV2 answers with a conversion of all that openAPI would answer with. See package swagger.
type openAPIV2 struct {
	next http.Handler
	locator
	cache *swagger.Cache
}

func (h openAPIV2) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if path := swaggerPath.FindStringSubmatch(r.URL.Path); path == nil || r.Method != http.MethodGet {
		h.next.ServeHTTP(w, r)
	} else if document, err := h.document(r, path[1]); err != nil {
		// kcp has no v3 at all while one CRD is not established. Clients then need v2 most, and kcp's will do for them.
		h.log.V(1).Info("Passing a request for OpenAPI v2 on to kcp", "path", r.URL.Path, "cause", err)
		h.next.ServeHTTP(w, r)
	} else {
		document.ServeHTTP(w, r)
	}
}

func (h openAPIV2) document(r *http.Request, workspace string) (swagger.Document, error) {
	ctx, cancel := context.WithTimeout(r.Context(), askTimeout)
	defer cancel()
	c, err := h.kcp.callerOf(r, workspace)
	if err != nil {
		return nil, err
	}
	if c, err = c.asMember(ctx); err != nil {
		return nil, err
	}
	var index openAPIIndex
	if err := c.read(ctx, openAPIRoot, &index); err != nil {
		return nil, err
	}
	index.complete()
	versions := slices.Sorted(maps.Keys(index.Paths))
	document := make(swagger.Document, len(versions))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelDocuments)
	for i, version := range versions {
		reads.Go(func() (err error) {
			document[i], err = h.part(ctx, c, openAPIRoot+"/"+version)
			return err
		})
	}
	err = reads.Wait()
	return slices.DeleteFunc(document, func(p *swagger.Part) bool { return p == nil }), err
}

// part returns nil for a document that has no place in v2.
func (h openAPIV2) part(ctx context.Context, member *caller, document string) (*swagger.Part, error) {
	path := openAPIPath.FindStringSubmatch(document)
	if path == nil {
		return nil, nil
	}
	origin := swagger.Origin{Workspace: member.workspace.String(), Path: document}
	if tunnel.ClustersDescribe(path[3]) {
		for _, t := range h.tunnels.of(member.workspace) {
			part, _ := h.cache.Fetch(swagger.Origin{Workspace: origin.Workspace, Path: document, Cluster: true}, func(header http.Header) (*http.Response, error) {
				return t.GetDocument(ctx, document, header)
			})
			if part != nil {
				return part, nil
			}
		}
	}
	part, err := h.cache.Fetch(origin, func(header http.Header) (*http.Response, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, member.client.Get().AbsPath(document).URL().String(), http.NoBody)
		if err != nil {
			return nil, err
		}
		request.Header = header
		return member.RoundTrip(request)
	})
	if errors.Is(err, swagger.ErrUnfit) {
		h.log.V(1).Info("Leaving a document out of OpenAPI v2", "workspace", member.workspace, "cause", err)
		return nil, nil
	}
	// A published CRD lacks its lists. A client does better with its own knowledge of the kind than with such a schema.
	if part != nil && catalog.Native(path[3]) && !part.FromGoTypes() {
		return nil, nil
	}
	return part, err
}
