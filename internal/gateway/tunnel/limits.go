package tunnel

import (
	"context"
	"net/http"
	"net/url"

	corev1 "k8s.io/api/core/v1"
)

// LimitsPattern is where an agent lists the LimitRanges of one of the workspace's Namespaces. The parameter key must have the tail
// of the address that the agent has given to the hook for defaults.
const LimitsPattern = "GET /limit-ranges/{namespace}"

// LimitRanges asks the agent there, and returns none if it does not answer.
func (t *Tunnel) LimitRanges(ctx context.Context, key, namespace string) (ranges []corev1.LimitRange) {
	if !t.Calls.Await(ctx) {
		return nil
	}
	defer t.Calls.Give()
	if t.Ask(ctx, http.MethodGet, agentURL("/limit-ranges/"+namespace, url.Values{"key": {key}}.Encode()), nil, &ranges) != nil {
		return nil
	}
	return ranges
}
