package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
)

// change is a definition on its way into a CRD.
type change struct {
	name    string
	def     definition
	guarded bool
	// dropRules takes all CEL rules out of the CRD.
	dropRules bool
}

// mergeCRD makes a change, and returns the CRD's metadata. Other clusters' agents may be doing the same, also to one that is
// not known to exist.
func (s server) mergeCRD(ctx context.Context, c change, exists bool) (result *metav1.ObjectMeta, created bool, err error) {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultBackoff, raced, func() (err error) {
		var stored json.RawMessage
		if exists {
			err = ignoreNotFound(s.do(ctx, "reading the CRD "+c.name, s.get(crdPath, c.name), &stored))
		}
		if err == nil {
			result, err = s.mergeOnce(ctx, c, stored)
		}
		created, exists = err == nil && stored == nil, true
		return err
	})
	if apierrors.IsInvalid(err) && !c.dropRules {
		// Against a wider schema, or on an older server, a rule may not compile or fit the cost budget. The
		// cluster still enforces it.
		c.dropRules = true
		return s.mergeCRD(ctx, c, true)
	}
	return result, created, err
}

func (s server) mergeOnce(ctx context.Context, c change, stored []byte) (*metav1.ObjectMeta, error) {
	current, body, err := c.encode(stored)
	if err == nil && current != nil {
		err = s.checkStaying(current)
	}
	if err != nil || body == nil {
		return current, err
	}
	return s.writeCRD(ctx, c.name, body, current != nil)
}

// decoding lets one CRD at a time be held as structs. A Pod's then takes megabytes, and every resource of every
// workspace may be published at once. It is never held across a request, so a slow server delays no other.
var decoding sync.Mutex

// encode is applyTo from JSON to JSON. It also returns the metadata of the stored CRD, if there is one.
func (c change) encode(stored []byte) (metadata *metav1.ObjectMeta, body []byte, err error) {
	decoding.Lock()
	defer decoding.Unlock()
	var current *apiextensionsv1.CustomResourceDefinition
	if stored != nil {
		if err := json.Unmarshal(stored, &current); err != nil {
			return nil, nil, fmt.Errorf("decoding the CRD %s: %w", c.name, err)
		}
		metadata = current.ObjectMeta.DeepCopy()
	}
	next, err := c.applyTo(current)
	if next != nil {
		body, err = json.Marshal(next)
	}
	return metadata, body, err
}

// applyTo returns the CRD to write in place of current, which may be nil. It returns nil if none is needed.
func (c change) applyTo(current *apiextensionsv1.CustomResourceDefinition) (*apiextensionsv1.CustomResourceDefinition, error) {
	next := &apiextensionsv1.CustomResourceDefinition{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition"},
		ObjectMeta: metav1.ObjectMeta{Name: c.name},
	}
	if err := json.Unmarshal(c.def.spec, &next.Spec); err != nil {
		return nil, fmt.Errorf("decoding the definition of %s: %w", c.name, err)
	}
	var was mark
	if current != nil {
		if was = markOf(&current.ObjectMeta); was.from == "" {
			return nil, nil
		}
		wanted := next.Spec
		next = current.DeepCopy()
		union{builtin: c.def.from == fromOpenAPI}.spec(&next.Spec, wanted)
	}
	c.shape(&next.Spec)
	if current != nil && was.guarded == c.guarded && same(current.Spec, next.Spec) {
		return nil, nil
	}
	metav1.SetMetaDataAnnotation(&next.ObjectMeta, api.AnnotationPublished, was.with(c.def, c.guarded).String())
	if c.def.approval != "" && !metav1.HasAnnotation(next.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation) {
		metav1.SetMetaDataAnnotation(&next.ObjectMeta, apiextensionsv1.KubeAPIApprovedAnnotation, c.def.approval)
	}
	return next, nil
}

func (c change) shape(spec *crdSpec) {
	for _, v := range spec.Versions {
		if c.guarded {
			guard(v.Schema.OpenAPIV3Schema)
		}
		if c.dropRules {
			walk(v.Schema.OpenAPIV3Schema, func(s *props) { s.XValidations = nil })
		}
	}
}
