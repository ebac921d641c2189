package tunnel

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// AllocationPattern is where an agent answers a Write with an Allocation, once it has acted on the write.
const AllocationPattern = "POST /allocation/{resource}"

// AllocationPatience bounds the wait for that.
const AllocationPatience = 5 * time.Second

// Write is an object as kcp has answered a write of it.
type Write struct {
	Object *unstructured.Unstructured `json:"object"`
	DryRun bool                       `json:"dryRun,omitempty"`
}

// Allocation is what one cluster has made of a Write.
type Allocation struct {
	// Object is the original as the agent has left it, with the values that the cluster has allocated. It is nil unless the original
	// shows this cluster's values.
	Object *unstructured.Unstructured `json:"object,omitempty"`
	Referral
}

// AwaitAllocation takes none of the tunnel's Calls, or a slow cluster would hold up its workspace's webhooks.
func (t *Tunnel) AwaitAllocation(ctx context.Context, resource string, write Write) (answer Allocation, _ error) {
	err := t.Ask(ctx, http.MethodPost, agentURL("/allocation/"+resource, ""), write, &answer)
	return answer, err
}
