package publisher

import (
	"context"
	"fmt"
	"slices"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/publish/crds"
)

// How a new CRD is awaited. Nothing can be watched for this: discovery lags behind the CRD's own conditions.
const (
	servedWithin = time.Minute
	firstPause   = 20 * time.Millisecond
	longestPause = time.Second
	// longestTurn keeps a CRD that is never served from holding up the others.
	longestTurn = 8 * time.Second
)

// presence is what upstream has of one resource.
type presence struct {
	// crd is nil if there is none, or if narrow rights do not cover it.
	crd *metav1.ObjectMeta
	// served is the best version that the cluster has too. If it is nil, otherVersions has those that it lacks.
	served        *catalog.API
	otherVersions []string
	// bound is nil unless an APIBinding provides it.
	bound *apibinding.Resource
}

// foreign reports whether someone else provides the API: kcp itself, an APIBinding, or a user's CRD.
func (p presence) foreign() bool {
	if p.crd != nil {
		return !crds.MarkOf(p.crd).Ours()
	}
	return p.bound != nil || p.served != nil || len(p.otherVersions) > 0
}

// inspect finds out what upstream has of a resource of the cluster.
func (s *survey) inspect(ctx context.Context, a catalog.API) (found presence, err error) {
	if found.bound, err = s.bound(ctx, a.GroupResource()); err != nil {
		return found, err
	}
	if found.bound.Exported() && slices.Equal(found.bound.StorageVersions, []string{a.Version}) && (catalog.Native(a.Group) || a.Group == api.Group) {
		found.served = &a // Such a kind has one version, with the same subresources in every cluster.
		return found, nil
	}
	if found.served, err = s.lookupCommon(ctx, a, time.Time{}); err != nil {
		return found, err
	}
	if found.bound == nil {
		name := catalog.CRDName(a.GroupResource())
		if found.crd, err = s.crd(ctx, name); err == nil && found.crd == nil && found.served != nil && !s.narrow {
			// A CRD that has come since the list would pass for one of kcp's own APIs.
			found.crd, err = s.readCRDMetadata(ctx, name)
		}
	}
	switch {
	case s.narrow && apierrors.IsForbidden(err) && found.served != nil: // Narrow rights do not cover the names of kcp's own APIs.
		return found, nil
	case err == nil && found.served == nil && (found.foreign() || s.narrow || !catalog.Native(a.Group)):
		found.otherVersions, err = s.otherVersions(ctx, a)
	}
	return found, err
}

// lookupCommon returns the resource in the best version that both sides serve, or nil.
func (s *survey) lookupCommon(ctx context.Context, a catalog.API, since time.Time) (*catalog.API, error) {
	for _, version := range a.WantedFirst() {
		if served, err := s.lookup(ctx, a.GroupResource().WithVersion(version), since); served != nil || err != nil {
			return served, err
		}
	}
	return nil, nil
}

func (s *survey) otherVersions(ctx context.Context, a catalog.API) (others []string, _ error) {
	if a.Group == "" {
		return nil, nil
	}
	versions, err := s.versionsIn(ctx, a.Group)
	for _, v := range versions {
		if slices.Contains(a.WantedFirst(), v.Version) {
			continue
		}
		served, err := s.lookup(ctx, a.GroupResource().WithVersion(v.Version), time.Time{})
		if err != nil {
			return nil, err
		}
		if served != nil {
			others = append(others, v.Version)
		}
	}
	return others, err
}

// awaitServed polls discovery until it shows a new CRD. Only one caller polls at a time: kcp serves new CRDs in about the
// order in which they were made, so the answer to one caller often serves the next too.
func (s *survey) awaitServed(ctx context.Context, a catalog.API) (*catalog.API, error) {
	deadline := time.After(servedWithin)
	defer s.waiters.Enter(ctx, 0)()
	var since time.Time
	for pause := firstPause; ; pause = min(8*pause, longestPause) {
		if served, err := s.lookupCommon(ctx, a, since); served != nil || err != nil {
			return served, err
		}
		since = time.Now()
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for %s to be served %s: %w", a.GroupResource(), s.side, context.Cause(ctx))
		case <-deadline:
			return nil, s.explainUnserved(ctx, catalog.CRDName(a.GroupResource()))
		case <-time.After(pause):
		}
	}
}

func (s server) explainUnserved(ctx context.Context, name string) error {
	crd, err := s.readCRD(ctx, name)
	if err != nil {
		return err
	}
	cause := fmt.Sprintf("see `kubectl describe crd %s` there", name)
	if crd != nil {
		for _, c := range crd.Status.Conditions {
			if c.Type == apiextensionsv1.NamesAccepted && c.Status == apiextensionsv1.ConditionFalse {
				cause = c.Message
			}
		}
	}
	return fmt.Errorf("the CRD %s is not served %s after %s: %s", name, s.side, servedWithin, cause)
}
