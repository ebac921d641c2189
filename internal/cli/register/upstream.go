package register

import (
	"context"
	"encoding/json"
	"fmt"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/grant"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// publish installs our own CRDs. For a narrowed agent, which may not, it also publishes the cluster's resources.
func (w *upstream) publish(ctx context.Context, apis apis) error {
	p := publisher.New(apis.source, w.server.REST, false)
	if err := p.InstallOwn(ctx); err != nil {
		return err
	}
	if len(apis.needs.Namespaces) == 0 {
		return nil
	}
	// kcp takes some seconds to serve each, so they wait together.
	var publishing errgroup.Group
	for _, r := range apis.needs.All {
		if r.GroupResource() == resources.Events {
			continue
		}
		publishing.Go(func() error {
			_, err := p.Ensure(ctx, r.API)
			if err == nil {
				err = p.CheckTypes(ctx, r.API)
			}
			if err != nil {
				return fmt.Errorf("publishing %s: %w", r.Name, err)
			}
			return nil
		})
	}
	return publishing.Wait()
}

// applyTarget writes the SyncTarget with the settings' labels. It leaves the switches alone that others have set.
func (w *upstream) applyTarget(ctx context.Context, needs rights.Needs, spec api.SyncTargetSpec) (*unstructured.Unstructured, error) {
	body, err := json.Marshal(api.SyncTarget{
		TypeMeta:   metav1.TypeMeta{APIVersion: api.GroupVersion.String(), Kind: api.SyncTargetKind},
		ObjectMeta: metav1.ObjectMeta{Name: needs.SyncTargetName, Labels: needs.Labels}, Spec: spec,
	})
	if err != nil {
		return nil, err
	}
	options := grant.ApplyOptions(needs.SyncTargetName)
	return w.server.Dynamic.Resource(api.SyncTargets).Patch(ctx, needs.SyncTargetName, types.ApplyYAMLPatchType, body, options.ToPatchOptions())
}

func (w *upstream) grantor() grant.Workspace { return grant.Workspace{Server: w.server} }
