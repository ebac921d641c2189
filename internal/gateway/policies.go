package gateway

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
)

var policyPath = regexp.MustCompile(`^(/clusters/[^/]+)?(/apis/admissionregistration\.k8s\.io/[^/]+)/([^/]+)(/[^/]+)?/?$`)

// policyBindings refuses a write after which an admission policy would be bound to a kind from an export, since kcp would
// never apply it. No webhook can do this: Kubernetes calls none for policies and their bindings.
type policyBindings struct {
	next http.Handler
	kcp  *upstream
}

// policyWrite is a request that writes a policy or a binding.
type policyWrite struct {
	webhook.PolicyKind
	// workspace is a prefix such as /clusters/root, group the path of the API's version, and object the rest.
	workspace, group, resource, object string
}

func policyWriteOf(r *http.Request) (_ policyWrite, is bool) {
	m := policyPath.FindStringSubmatch(r.URL.Path)
	if verb := verbOf(r); m == nil || verb == "get" || verb == "delete" || r.URL.Query().Get("fieldManager") == api.FieldManager {
		return policyWrite{}, false
	}
	i := slices.IndexFunc(webhook.PolicyKinds, func(k webhook.PolicyKind) bool { return m[3] == k.Policies || m[3] == k.Bindings })
	if i < 0 {
		return policyWrite{}, false
	}
	return policyWrite{webhook.PolicyKinds[i], m[1], m[2], m[3], m[4]}, true
}

func (h policyBindings) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	write, is := policyWriteOf(r)
	if !is {
		h.next.ServeHTTP(w, r)
	} else if body, err := readBody(w, r); err != nil {
		tunnel.Refuse(w, err)
	} else if words := h.skipped(r, write, body); words != "" {
		tunnel.Refuse(w, tunnel.Refusal(http.StatusForbidden, metav1.StatusReasonForbidden, words))
	} else {
		h.next.ServeHTTP(w, r)
	}
}

// skipped is empty also if a question fails. Then either kcp refuses the write itself, or the caller may not read what it
// takes to tell, and the agent's Warning stands in.
func (h policyBindings) skipped(r *http.Request, write policyWrite, body []byte) string {
	c, err := h.kcp.callerOf(r, write.workspace)
	if err != nil {
		return ""
	}
	apiBindings, _ := apibinding.List(r.Context(), c.client)
	exported := apibinding.FromExports(apiBindings)
	if exported == nil {
		return ""
	}
	dryRun := c.client.Verb(r.Method).AbsPath(write.group, write.resource, write.object).Param("dryRun", metav1.DryRunAll).
		SetHeader("Content-Type", cmp.Or(r.Header.Get("Content-Type"), runtime.ContentTypeJSON)).Body(body)
	for _, name := range []string{"fieldManager", "force"} {
		if value := r.URL.Query().Get(name); value != "" {
			dryRun.Param(name, value)
		}
	}
	policy, bindings, err := write.outcome(r.Context(), c, dryRun)
	if err != nil {
		return ""
	}
	for _, binding := range bindings {
		if words := binding.Skipped(policy, exported); words != "" {
			return words
		}
	}
	return ""
}

// outcome returns the policy that the write concerns, and the bindings that may name it, as they would be afterwards.
func (w policyWrite) outcome(ctx context.Context, c *caller, dryRun *rest.Request) (policy webhook.Policy, _ []webhook.PolicyBinding, _ error) {
	if w.resource == w.Bindings {
		var binding webhook.PolicyBinding
		if err := c.ask(ctx, dryRun, &binding); err != nil {
			return policy, nil, err
		}
		err := c.ask(ctx, c.client.Get().AbsPath(w.group).Resource(w.Policies).Name(binding.Spec.PolicyName), &policy)
		return policy, []webhook.PolicyBinding{binding}, err
	}
	if err := c.ask(ctx, dryRun, &policy); err != nil {
		return policy, nil, err
	}
	var bindings struct{ Items []webhook.PolicyBinding }
	err := c.ask(ctx, c.client.Get().AbsPath(w.group, w.Bindings), &bindings)
	return policy, bindings.Items, err
}
