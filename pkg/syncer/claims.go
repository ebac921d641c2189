package syncer

import (
	"context"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/klog/v2"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// This file keeps data: claims are marked as retained where other objects would be deleted.

func bound(claim *unstructured.Unstructured) bool {
	return field.Path("spec.volumeName").Text(claim.Object) != ""
}

func (p *pass) retain(ctx context.Context) error {
	klog.FromContext(ctx).Info("Retaining a claim", "object", klog.KObj(p.live))
	_, err := p.resource.copies.annotate(ctx, p.live, api.AnnotationRetained, p.Target)
	return err
}

// keepsData reports whether the object leaves a volume behind in this cluster.
func (p *pass) keepsData(ctx context.Context) (bool, error) {
	if p.resource.Role == kinds.Claim {
		return p.linked() && bound(p.live.Unstructured), nil
	}
	return p.markClaims(ctx, p.original, p.Target)
}

// reclaim takes the marks off an object that has come back to its data.
func (p *pass) reclaim(ctx context.Context) error {
	if p.resource.Role == kinds.Claim && p.live.GetAnnotations()[api.AnnotationRetained] != "" {
		reclaimed, err := p.resource.copies.annotate(ctx, p.live, api.AnnotationRetained, "")
		if err != nil {
			return err
		}
		p.live.Unstructured = reclaimed
	}
	if p.facts.Original.RetainedIn != p.Target {
		return nil
	}
	return p.adopt(p.resource.originals.annotate(ctx, p.original, api.AnnotationRetained, ""))
}

// markClaims sets or clears the mark on the claims that the cluster made from an object's templates, and
// reports whether any of them is bound.
func (p *pass) markClaims(ctx context.Context, owner *unstructured.Unstructured, mark string) (hasData bool, err error) {
	if p.resource.ClaimTemplates == "" || p.resource.ClaimTemplates.Get(owner.Object) == nil {
		return false, nil
	}
	return p.markClaimsIn(ctx, p.key.namespace, mark, func(claim *unstructured.Unstructured) bool {
		return madeFrom(p.resource.Kind, owner, claim.GetName())
	})
}

// madeFrom reports whether a claim has the name that one of an object's templates would give it.
func madeFrom(kind kinds.Kind, owner *unstructured.Unstructured, claim string) bool {
	return slices.ContainsFunc(kind.ClaimTemplates.Values(owner.Object), func(template any) bool {
		name, _ := template.(string)
		ordinal, matches := strings.CutPrefix(claim, name+"-"+owner.GetName()+"-")
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return matches && err == nil
	})
}

func (s *session) markClaimsIn(ctx context.Context, namespace, mark string, match func(*unstructured.Unstructured) bool) (hasData bool, err error) {
	all := newSide(s.cluster.server, claims, watch.Config{})
	list, err := all.client.Namespace(s.Map(namespace)).List(ctx, metav1.ListOptions{})
	if err != nil {
		return false, s.cluster.server.Explain(err)
	}
	for i := range list.Items {
		claim := &list.Items[i]
		if claim.GetDeletionTimestamp() != nil || !match(claim) {
			continue
		}
		hasData = hasData || bound(claim)
		if claim.GetAnnotations()[api.AnnotationRetained] != mark {
			if _, err := all.annotate(ctx, claim, api.AnnotationRetained, mark); err != nil {
				return false, err
			}
		}
	}
	return hasData, nil
}
