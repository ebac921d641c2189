package gateway

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/gateway/discovery"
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
		// kcp then answers with its refusal, or with its own document, as for a workspace that has no agent.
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
	groups, err := discovery.Workspace{Read: c.read, HasMetrics: func() bool { return false }}.Groups(ctx)
	if err != nil {
		return nil, err
	}
	versions := []schema.GroupVersion{corev1.SchemeGroupVersion}
	for _, group := range groups {
		for _, v := range group.Versions {
			versions = append(versions, schema.GroupVersion{Group: group.Name, Version: v.Version})
		}
	}
	document := make(swagger.Document, len(versions))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelDocuments)
	var size atomic.Int64
	for i, version := range versions {
		reads.Go(func() (err error) {
			if size.Load() > swagger.MaxAnswer {
				return nil // Kubernetes' own groups have come first.
			}
			if document[i] = h.fromClusters(ctx, c, version); document[i] == nil {
				document[i], err = h.fromKCP(ctx, c, version)
			}
			if document[i] != nil {
				size.Add(int64(document[i].Size()))
			}
			return err
		})
	}
	if err = reads.Wait(); err == nil && document[0] == nil {
		err = errors.New("nobody describes the core group")
	}
	return slices.DeleteFunc(document, func(p *swagger.Part) bool { return p == nil }), err
}

// fromClusters returns the first answer of an agent, or else the last one that an agent gave, or nil.
func (h openAPIV2) fromClusters(ctx context.Context, member *caller, version schema.GroupVersion) *swagger.Part {
	if !tunnel.ClustersDescribe(version.Group) {
		return nil
	}
	origin := swagger.Origin{Workspace: member.workspace.String(), Path: openAPIRoot + catalog.VersionPath(version), Cluster: true}
	for _, t := range h.tunnels.of(member.workspace) {
		part, _ := h.cache.Fetch(origin, func(header http.Header) (*http.Response, error) { return t.GetDocument(ctx, origin.Path, header) })
		if part != nil {
			return part
		}
	}
	return h.cache.Last(origin)
}

// fromKCP returns nil for a document that has no place in v2.
func (h openAPIV2) fromKCP(ctx context.Context, member *caller, version schema.GroupVersion) (*swagger.Part, error) {
	origin := swagger.Origin{Workspace: member.workspace.String(), Path: openAPIRoot + catalog.VersionPath(version)}
	part, err := h.cache.Fetch(origin, func(header http.Header) (*http.Response, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, member.client.Get().AbsPath(origin.Path).URL().String(), http.NoBody)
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
	if part != nil && catalog.Native(version.Group) && !part.FromGoTypes() {
		return nil, nil
	}
	return part, err
}
