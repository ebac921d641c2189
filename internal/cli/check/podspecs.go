package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

func (w *checkedWorkspace) findPodSpecs(ctx context.Context) (string, error) {
	if w.cluster == nil {
		return "", errNoCluster
	}
	var flags []string
	var errs []error
	for _, r := range w.needs.All {
		if !r.Synced || r.Err != nil || catalog.Native(r.Group) {
			continue
		}
		paths, err := w.uncoveredIn(ctx, r)
		errs = append(errs, err)
		for _, path := range paths {
			flags = append(flags, "--pod-spec-path "+shellQuote(r.GroupResource().String()+"="+path.String()))
		}
	}
	if len(flags) > 0 {
		errs = append(errs, fmt.Errorf("no path covers these, so their Pods would not be pointed at kcp; add:\n%s", strings.Join(flags, "\n")))
	}
	return "a path covers each that the schemas show", errors.Join(errs...)
}

func (w *checkedWorkspace) uncoveredIn(ctx context.Context, r resources.Resource) ([]podspec.Path, error) {
	crd, err := w.cluster.definition(ctx, r)
	if err != nil {
		return nil, err
	}
	covered, err := w.pathsOf(ctx, r, crd)
	if err != nil {
		return nil, err
	}
	for _, version := range crd.Spec.Versions {
		if version.Name == r.Version && version.Schema != nil {
			return uncovered(version.Schema.OpenAPIV3Schema, covered), nil
		}
	}
	return nil, nil
}

// pathsOf returns the paths that the agent will use, and those that the operator has taken out on purpose.
func (w *checkedWorkspace) pathsOf(ctx context.Context, r resources.Resource, crd *apiextensionsv1.CustomResourceDefinition) ([]podspec.Path, error) {
	annotations := []string{crd.Annotations[api.AnnotationPodSpecPaths]}
	if w.upstream != nil {
		// Like the agent, this does without a CRD that it may not read.
		if theirs, err := w.upstream.definition(ctx, r); err == nil {
			annotations = append(annotations, theirs.Annotations[api.AnnotationPodSpecPaths])
		} else if !apierrors.IsForbidden(err) {
			return nil, err
		}
	}
	for _, settings := range r.Settings {
		annotations = append(annotations, strings.Join(settings.RemovePodSpecPaths, "\n"))
	}
	kind, err := kinds.For(r.GroupResource(), r.Settings, annotations...)
	return kind.PodSpecs, err
}

// definition returns a resource's CRD, or an empty one if something else serves it.
func (s *side) definition(ctx context.Context, r resources.Resource) (*apiextensionsv1.CustomResourceDefinition, error) {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	u, err := s.Dynamic.Resource(crds).Get(ctx, catalog.CRDName(r.GroupResource()), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return crd, nil
	} else if err != nil {
		return nil, s.Explain(err)
	}
	return crd, runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, crd)
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
