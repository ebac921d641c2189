package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"path"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// lateWarning is the header by which a caller learns that the wait for the cluster has run out.
const lateWarning = `299 - "the cluster has not answered in time, so the values that it allocates may be missing: read the object again"`

// allocations holds the answer to a write until the agents have acted on it, for the kinds whose values a plain cluster
// allocates during the write. The caller then gets the object with those values, at the version that the agents have left.
type allocations struct {
	next    http.Handler
	kcp     *upstream
	tunnels *tunnels
}

func (h allocations) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	resource := writtenResource(r)
	kind, _ := kinds.For(resource, nil) // Only settings can be wrong.
	// Agents would wait for themselves.
	if kind.Awaited == nil || fromAgent(r) {
		h.next.ServeHTTP(w, r)
		return
	}
	r.Header.Del("Accept-Encoding")
	held := &heldAnswer{ResponseWriter: w, code: http.StatusOK}
	h.next.ServeHTTP(held, r)
	body := held.body.Bytes()
	if written := originalIn(body, resource); written != nil && kind.Awaited(written.Object) {
		if completed := h.complete(w, r, resource, kind, written); completed != nil {
			body = completed
			w.Header().Del("Content-Length")
		}
	}
	w.WriteHeader(held.code)
	_, _ = w.Write(body) // The caller may have left.
}

// writtenResource is empty unless the request creates, updates or patches a namespaced object itself.
func writtenResource(r *http.Request) schema.GroupResource {
	if r.Method != http.MethodPost && r.Method != http.MethodPut && r.Method != http.MethodPatch {
		return schema.GroupResource{}
	}
	a := addressOf(r)
	if r.Method == http.MethodPost {
		a = written(r, a)
	}
	if a.subresource != "" {
		return schema.GroupResource{}
	}
	return schema.GroupResource{Group: a.group, Resource: a.resource}
}

// originalIn returns the object in an answer. It is nil for a refusal, a table, a mirror, and an object that is being deleted.
func originalIn(answer []byte, resource schema.GroupResource) *unstructured.Unstructured {
	served, _ := builtin.Resolve(resource.Resource) // Only built-in kinds are awaited.
	o := &unstructured.Unstructured{}
	if o.UnmarshalJSON(answer) != nil || o.GroupVersionKind() != served.GroupVersion().WithKind(served.Kind) ||
		o.GetDeletionTimestamp() != nil || api.MirrorOf(o.GetName(), o.GetAnnotations()) != nil {
		return nil
	}
	return o
}

// complete returns the answer that replaces kcp's, or nil if there is nothing to add.
func (h allocations) complete(w http.ResponseWriter, r *http.Request, resource schema.GroupResource, kind kinds.Kind, written *unstructured.Unstructured) []byte {
	c, err := h.kcp.writerOf(r, resource, written)
	if err != nil {
		return nil
	}
	agents := h.tunnels.awaitAny(r.Context(), c.workspace)
	ctx, cancel := context.WithTimeout(r.Context(), tunnel.AllocationPatience)
	defer cancel()
	write := tunnel.Write{Object: written, DryRun: r.URL.Query().Has("dryRun")}
	shown := awaitAgents(ctx, agents, resource.String(), write)
	if ctx.Err() != nil {
		w.Header().Add("Warning", lateWarning)
	}
	if shown.GetResourceVersion() != written.GetResourceVersion() && !write.DryRun {
		if current := readAgain(r, c, written); current != nil {
			return current
		}
	}
	// A caller who may not read the object gets the allocated values, and nothing that anyone else has written since.
	allocated := translate.ShowGenerated(kind, written, shown)
	if shown == written || allocated == nil {
		return nil
	}
	body, _ := allocated.MarshalJSON() // It came from JSON.
	return body
}

// readAgain returns nil unless the caller may read the object that it has written, and that still exists.
func readAgain(r *http.Request, c *caller, written *unstructured.Unstructured) (current json.RawMessage) {
	collection := strings.TrimPrefix(r.URL.Path, workspacePrefix.FindString(r.URL.Path))
	if r.Method != http.MethodPost {
		collection = path.Dir(path.Clean(collection))
	}
	err := c.read(r.Context(), path.Join(collection, written.GetName()), &current)
	if err != nil || gjson.GetBytes(current, "metadata.uid").Str != string(written.GetUID()) {
		return nil
	}
	return current
}

// awaitAgents returns the object as the agent has left it whose cluster's values it shows, or as it was written.
func awaitAgents(ctx context.Context, agents []route, resource string, write tunnel.Write) *unstructured.Unstructured {
	answers := aboutWrite(agents, likelyClusters(write.Object), func(ctx context.Context, agent route) (*unstructured.Unstructured, tunnel.Referral, error) {
		answer, err := agent.tunnel.AwaitAllocation(ctx, resource, write)
		return answer.Object, answer.Referral, err
	}).run(ctx)
	return cmp.Or(append(answers, write.Object)...)
}
