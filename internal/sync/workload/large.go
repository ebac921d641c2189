package workload

import (
	"context"

	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// largeAtOnce is how many large objects a workspace works on at a time. Each then takes about ten times its size.
const largeAtOnce = 2

// largePlaces has one for each.
type largePlaces chan struct{}

// load is Client.Load, but waits for a place before it decodes the first large side of an object.
func (p largePlaces) load(ctx context.Context, o *object, client apply.Client, cached *watch.Object) (*apply.Object, error) {
	whole, err := client.Whole(ctx, cached)
	if err != nil {
		return nil, err
	}
	if whole.Large() && !o.large {
		select {
		case p <- struct{}{}:
			o.large = true
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return client.Load(ctx, whole)
}

func (p largePlaces) leave(o *object) {
	if o.large {
		<-p
	}
}
