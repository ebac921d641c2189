package tunnel

import (
	"context"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"
)

// LimitsPattern is where an agent lists the LimitRanges of one of the workspace's Namespaces. The parameter key must have the tail
// of the address of the workspace's hook for defaults.
const LimitsPattern = "GET /limit-ranges/{namespace}"

// LimitRanges asks the agent there.
func (t *Tunnel) LimitRanges(ctx context.Context, key, namespace string) (ranges []corev1.LimitRange, _ error) {
	if !t.Calls.Await(ctx) {
		return nil, ctx.Err()
	}
	defer t.Calls.Give()
	err := t.Ask(ctx, http.MethodGet, agentURL("/limit-ranges/"+namespace, url.Values{"key": {key}}.Encode()), nil, &ranges)
	return ranges, err
}
