package publish

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

// Exported is what has become of one resource in an Export.
type Exported int

// The outcomes.
const (
	Unchanged Exported = iota
	Added
	Widened
	// Native is a resource that kcp serves by itself, and that no export may have.
	Native
)

// Export makes the schemas of an APIExport in a Publisher's workspace. As with a published CRD, each only widens, none is
// taken out, and one that someone else has made is left alone.
type Export struct {
	Publisher *Publisher
	// Schemas are the names of the export's. It is for the caller to read and to write them.
	Schemas []string
	DryRun  bool

	guarded []catalog.API
}

// Has reports whether the export has a resource.
func (e *Export) Has(resource schema.GroupResource) bool {
	return e.indexOf(catalog.CRDName(resource)) >= 0
}

// Resources returns all that it has, but for the agent's own.
func (e *Export) Resources() (all []schema.GroupResource) {
	for _, name := range e.Schemas {
		if resource := schema.ParseGroupResource(strings.TrimSuffix(crdNameOf(name), ".core")); resource.Group != api.Group {
			all = append(all, resource)
		}
	}
	return all
}

func (e *Export) indexOf(crd string) int {
	return slices.IndexFunc(e.Schemas, func(name string) bool { return crdNameOf(name) == crd })
}

// Include gives it a resource of the cluster.
func (e *Export) Include(ctx context.Context, a catalog.API) (Exported, error) {
	p := e.Publisher
	if found, err := p.survey.Load().inspect(ctx, a); err != nil || found.foreign() && found.crd == nil && found.bound == nil {
		return Native, err
	}
	offer, err := p.source.offer(ctx, a)
	if err != nil {
		return Unchanged, err
	}
	return e.include(ctx, a, func(version string) (definition, error) { return p.source.define(ctx, offer, version) })
}

// IncludeOwn gives it a CRD of the agent's own.
func (e *Export) IncludeOwn(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) (Exported, error) {
	a, def, err := defineOwn(crd)
	if err != nil {
		return Unchanged, err
	}
	return e.include(ctx, a, func(string) (definition, error) { return def, nil })
}

func (e *Export) include(ctx context.Context, a catalog.API, define definer) (_ Exported, err error) {
	upstream, c := e.Publisher.upstream, change{name: catalog.CRDName(a.GroupResource())}
	var current *resourceSchema
	var was mark
	version, i := "", e.indexOf(c.name)
	if i >= 0 {
		if err := upstream.do(ctx, "reading the schema "+e.Schemas[i], upstream.get(schemaPath, e.Schemas[i]), &current); err != nil {
			return Unchanged, err
		}
		was, version = markOf(&current.ObjectMeta), commonVersion(current, a)
	}
	if c.def, err = define(version); err != nil {
		return Unchanged, err
	}
	if c.guarded, err = e.Publisher.needsGuard(ctx, c.def, was); err != nil {
		return Unchanged, err
	} else if c.guarded {
		e.guarded = append(e.guarded, a)
	}
	if was.covers(c.def, c.guarded) {
		return Unchanged, nil
	}
	switch name, err := e.create(ctx, c, current); {
	case name == "":
		return Unchanged, err
	case i < 0:
		e.Schemas = append(e.Schemas, name)
		return Added, nil
	default:
		e.Schemas[i] = name
		return Widened, nil
	}
}

// commonVersion returns the best that both serve, if there is one.
func commonVersion(s *resourceSchema, a catalog.API) string {
	for _, name := range versionsOf(a) {
		if slices.ContainsFunc(s.Spec.Versions, func(v schemaVersion) bool { return v.Name == name && v.Served }) {
			return name
		}
	}
	return ""
}

var schemaPath = VersionPath(KCPAPIs) + "/apiresourceschemas"

// create returns the name of the schema that follows the current one, or nothing if there is no need of any.
func (e *Export) create(ctx context.Context, c change, current *resourceSchema) (string, error) {
	next, err := c.widen(current)
	if err != nil || next == nil {
		return "", err
	}
	body, err := json.Marshal(next)
	if err != nil {
		return "", fmt.Errorf("encoding the schema of %s: %w", c.name, err)
	}
	upstream := e.Publisher.upstream
	request := upstream.client.Post().AbsPath(schemaPath).Param("fieldManager", api.FieldManager).SetHeader("Content-Type", runtime.ContentTypeJSON)
	if e.DryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	err = upstream.do(ctx, "creating the schema "+next.Name, request.Body(body), &metav1.PartialObjectMetadata{})
	switch {
	case err == nil || apierrors.IsAlreadyExists(err):
		return next.Name, nil
	case (apierrors.IsInvalid(err) || apierrors.IsForbidden(err)) && !c.dropRules: // kcp words an invalid schema as forbidden.
		c.dropRules = true
		return e.create(ctx, c, current)
	}
	return "", err
}

// CheckTypes makes the policy for the guarded resources among those that were included. It goes with its owner.
// There is one for them all, because kcp compiles each anew for every workspace that binds the export, and keeps it.
func (e *Export) CheckTypes(ctx context.Context, owner metav1.OwnerReference) error {
	return e.Publisher.applyTypePolicy(ctx, owner, e.guarded...)
}
