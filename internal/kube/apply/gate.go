package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// Gate is asked before each write or deletion of an object. An error keeps the request from being sent.
type Gate func(ctx context.Context, resource schema.GroupResource, name string) error

// gateKey finds the Gate of one server in a context.
type gateKey struct{ server *connect.Server }

// WithGate returns a context in which every Client of the server asks the Gate.
func WithGate(ctx context.Context, server *connect.Server, gate Gate) context.Context {
	return context.WithValue(ctx, gateKey{server}, gate)
}

// Ungated returns a context in which the Client's server has no Gate.
func (c Client) Ungated(ctx context.Context) context.Context { return WithGate(ctx, c.Server, nil) }

func (c Client) passGate(ctx context.Context, name string) error {
	if gate, _ := ctx.Value(gateKey{c.Server}).(Gate); gate != nil {
		return gate(ctx, c.Resource.GroupResource(), name)
	}
	return nil
}
