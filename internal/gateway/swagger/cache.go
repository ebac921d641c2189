package swagger

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"k8s.io/utils/lru"
)

const (
	// maxDocument is four times the largest document of Kubernetes' own.
	maxDocument = 8 << 20
	// maxCached bounds the bytes of all Parts. Workspaces with the same APIs share theirs.
	maxCached = 64 << 20
	// MaxAnswer bounds the Parts of one workspace, so that they cannot push all others out.
	MaxAnswer = maxCached / 2
	// maxTags is enough for the documents of a thousand workspaces. A forgotten tag costs a download, and no conversion.
	maxTags = 1 << 15
)

// ErrUnfit says that a document is too large, or cannot be said in v2.
var ErrUnfit = errors.New("the document cannot be converted")

// Cache keeps Parts. A workspace gets only those whose documents its own servers have sent.
type Cache struct {
	// tags has the tagged document that was last seen at each Origin.
	tags *lru.Cache
	// parts has them by the digests of their documents.
	parts *lru.Cache

	// converting lets one conversion run at a time, which bounds their memory. It also guards size.
	converting  sync.Mutex
	size, limit int
}

// Origin is where a document comes from.
type Origin struct {
	// Workspace is the name of a logical cluster, in which kcp has let the caller in.
	Workspace string
	Path      string
	// Cluster says that an agent sends the document, and not kcp.
	Cluster bool
}

type tagged struct {
	tag    string
	source digest
}

// NewCache returns an empty one.
func NewCache() *Cache {
	c := &Cache{tags: lru.New(maxTags), limit: maxCached}
	c.parts = lru.NewWithEvictionFunc(maxTags, func(_ lru.Key, part any) { c.size -= part.(*Part).Size() })
	return c
}

// Fetch returns the Part for a document, or nil if the server has none. get sends a request with the given headers.
func (c *Cache) Fetch(origin Origin, get func(http.Header) (*http.Response, error)) (*Part, error) {
	header := http.Header{"Accept": {"application/json"}}
	known, tag := c.last(origin)
	if known != nil {
		header.Set("If-None-Match", tag)
	}
	answer, err := get(header)
	if err != nil {
		return nil, err
	}
	defer answer.Body.Close()
	switch answer.StatusCode {
	case http.StatusOK:
	// kcp lets the caller in, and then fails for every document, while one of the workspace's CRDs is not established.
	case http.StatusNotModified, http.StatusInternalServerError:
		return fit(origin, known)
	case http.StatusNotFound:
		return nil, nil
	default:
		return nil, fmt.Errorf("reading %s: %s", origin.Path, answer.Status)
	}
	v3, err := io.ReadAll(io.LimitReader(answer.Body, maxDocument)) // What is cut short does not parse.
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", origin.Path, err)
	}
	part := c.convert(v3)
	if tag := answer.Header.Get("Etag"); len(tag) <= 2+4*sha256.Size { // Kubernetes' tags are quoted digests of this length.
		c.tags.Add(origin, tagged{tag, part.source})
	}
	return fit(origin, part)
}

func fit(origin Origin, part *Part) (*Part, error) {
	if part != nil && part.unfit != "" {
		return nil, fmt.Errorf("%s: %w: %s", origin.Path, ErrUnfit, part.unfit)
	}
	return part, nil
}

// Last returns the Part that was last fetched from an Origin, or nil.
func (c *Cache) Last(origin Origin) *Part {
	part, _ := c.last(origin)
	part, _ = fit(origin, part)
	return part
}

func (c *Cache) last(origin Origin) (_ *Part, tag string) {
	found, _ := c.tags.Get(origin)
	last, _ := found.(tagged)
	return c.part(last.source), last.tag
}

func (c *Cache) part(source digest) *Part {
	found, _ := c.parts.Get(source)
	part, _ := found.(*Part)
	return part
}

func (c *Cache) convert(v3 []byte) *Part {
	source := digest(sha256.Sum256(v3))
	if part := c.part(source); part != nil {
		return part
	}
	c.converting.Lock()
	defer c.converting.Unlock()
	if part := c.part(source); part != nil {
		return part // It was converted during the wait.
	}
	part, err := convert(v3)
	if err != nil {
		part = &Part{source: source, unfit: fmt.Sprintf("%.200s", err)}
	}
	c.parts.Add(source, part)
	for c.size += part.Size(); c.size > c.limit; {
		c.parts.RemoveOldest()
	}
	return part
}
