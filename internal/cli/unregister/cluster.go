package unregister

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kcp-syncer/syncer/internal/kube/find"
	"github.com/kcp-syncer/syncer/internal/remains"
)

func (r *Request) planCluster(ctx context.Context) (step, error) {
	if r.Cluster == nil || r.Origin == "" {
		return nil, nil
	}
	resources, err := find.Listable(ctx, r.Cluster)
	if err != nil {
		return nil, err
	}
	cleaner := &remains.Cleaner{Cluster: r.Cluster, Origin: r.Origin, Target: r.Target, Resources: resources}
	found, err := cleaner.Find(ctx)
	if err != nil || len(found.Copies)+len(found.Namespaces)+len(found.Claims) == 0 {
		return nil, err
	}
	r.list("These objects of the origin "+r.Origin+" will be deleted from the cluster", slices.Concat(found.Copies, found.Namespaces))
	r.list("These claims, and their namespaces, will stay and be marked as retained", found.Claims)
	return func(ctx context.Context) error {
		return r.await(ctx, func() (string, error) {
			going, err := cleaner.Step(ctx)
			if errors.As(err, new(remains.MadeAgain)) {
				return "", r.stillServed(err.Error())
			} else if len(going) == 0 {
				return "", err
			}
			return fmt.Sprintf("%d objects are being deleted from the cluster, such as %s", len(going), going[0]), nil
		})
	}, nil
}
