package webhook

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// prefix starts the path of each call. kcp quotes the URL when it cannot connect, and so names the gateway.
const prefix = "/kcp-syncer/gateway/"

// Route is where a call ends. The Service goes by its upstream name.
type Route struct {
	Service types.NamespacedName
	Port    int32
	Path    string
}

// newRoute drops a slash at the end of the path, as an API server does when it calls.
func newRoute(namespace, name string, port *int32, path *string) Route {
	return Route{types.NamespacedName{Namespace: namespace, Name: name}, ptr.Deref(port, 443), strings.TrimSuffix(ptr.Deref(path, ""), "/")}
}

// Host returns the name that the Pod's certificate must have.
func (r Route) Host() string { return r.Service.Name + "." + r.Service.Namespace + ".svc" }

// Gateway says how kcp reaches and verifies the listener for webhook calls. The zero value stands for none.
type Gateway struct {
	URL string `json:"url"`
	CA  []byte `json:"ca"`
}

// GatewayOf returns the one that a twin names, or none for nil.
func GatewayOf(twin *Configuration) Gateway {
	for _, hook := range hooksOf(twin) {
		if base, _, found := strings.Cut(ptr.Deref(hook.ClientConfig.URL, ""), prefix); found {
			return Gateway{base, hook.ClientConfig.CABundle}
		}
	}
	return Gateway{}
}

// Address is the path of a call. The gateway reads which agent is meant, and only that agent knows the Tail.
type Address struct{ Workspace, Target, Tail string }

// Of returns the URL that kcp dials for an address.
func (g Gateway) Of(a Address) string { return g.URL + a.path() }

func (a Address) path() string { return prefix + a.Workspace + "/" + a.Target + "/" + a.Tail }

// ParseAddress reads a path at the gateway.
func ParseAddress(path string) (_ Address, ok bool) {
	rest, ok := strings.CutPrefix(path, prefix)
	parts := strings.SplitN(rest, "/", 3)
	if !ok || len(parts) < 3 {
		return Address{}, false
	}
	return Address{parts[0], parts[1], parts[2]}, true
}

// Addresser gives out one agent's addresses. kcp presents no credential to a webhook, so each holds a secret.
type Addresser struct {
	Workspace, Target string
	// Key must be unknown outside the workspace, and the same after a restart.
	Key []byte
}

// Of returns the address of a route. Each owner gets another, since each has a CA of its own.
func (a Addresser) Of(owner string, r Route) Address {
	return a.sign(owner, fmt.Sprintf("%s/%d%s", r.Service, r.Port, r.Path))
}

// OfRedirector returns the address of the agent's own hook on CRDs.
func (a Addresser) OfRedirector() Address { return a.sign("", "conversions") }

// AdmissionSecret returns the one that the agent puts in the workspace's JudgingHook.
func (a Addresser) AdmissionSecret() string { return strings.TrimSuffix(a.sign("", "").Tail, "/") }

// IsOptional reports whether a call is that of an OwnAdmissionName. kcp does without it, so no write should wait for an agent to come back.
func (a Address) IsOptional() bool {
	return strings.Count(a.Tail, "/") == 1 && strings.HasSuffix(a.Tail, "/admission")
}

func (a Addresser) sign(owner, place string) Address {
	mac := hmac.New(sha256.New, a.Key)
	_, _ = fmt.Fprintf(mac, "%s\n%s", owner, place)
	return Address{a.Workspace, a.Target, fmt.Sprintf("%x/%s", mac.Sum(nil)[:16], place)}
}
