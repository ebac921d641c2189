package apply

import (
	"context"
	"sync"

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

// PassGateDuring calls a function that prepares a write of an object, and meanwhile lets the Gate do what it needs for that write. The
// write still asks the Gate, and so learns of a failure.
func (c Client) PassGateDuring(ctx context.Context, name string, prepare func() error) error {
	var passing sync.WaitGroup
	defer passing.Wait()
	passing.Go(func() { _ = c.passGate(ctx, name) })
	return prepare()
}

func (c Client) passGate(ctx context.Context, name string) error {
	if gate, _ := ctx.Value(gateKey{c.Server}).(Gate); gate != nil {
		return gate(ctx, c.Resource.GroupResource(), name)
	}
	return nil
}
