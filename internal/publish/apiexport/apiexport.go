// Package apiexport makes the schemas of an APIExport, for `syncer export` and `syncer onboard`. Workspaces that bind the export need no CRDs of
// their own. As with a published CRD, a schema only ever widens, none is taken out, and one that someone else has made is
// left alone.
package apiexport

import (
	"bytes"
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
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/publish/crds"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
)

// Outcome is what has become of one resource in an Export.
type Outcome int

// The outcomes.
const (
	Unchanged Outcome = iota
	Added
	Widened
	// ServedByKCP is a resource that kcp serves by itself, and that no export may have.
	ServedByKCP
)

var schemaPath = catalog.VersionPath(apibinding.GroupVersion) + "/apiresourceschemas"

// Export collects the schemas of one APIExport.
type Export struct {
	// Schemas are the names of the export's schemas. The caller writes them to the APIExport.
	Schemas []string

	publisher *publisher.Publisher
	provider  rest.Interface
	dryRun    bool
	guarded   []crds.Definition
	// selectors says that this kcp keeps a schema's selectable fields.
	selectors bool
}

// Open returns the Export in the workspace provider. schemas are the names that its APIExport has now.
func Open(ctx context.Context, provider rest.Interface, schemas []string, dryRun bool) (*Export, error) {
	var openAPI json.RawMessage
	if err := connect.Do(ctx, provider.Get().AbsPath("/openapi/v3", catalog.VersionPath(apibinding.GroupVersion)), &openAPI); err != nil {
		return nil, fmt.Errorf("reading the OpenAPI of %s upstream: %w", apibinding.GroupVersion, err)
	}
	return &Export{
		Schemas: slices.Clone(schemas), publisher: publisher.New(publisher.NewSource(nil), provider, false), provider: provider, dryRun: dryRun,
		selectors: bytes.Contains(openAPI, []byte(`"selectableFields"`)),
	}, nil
}

// Has reports whether the export has a resource.
func (e *Export) Has(resource schema.GroupResource) bool { return e.indexOf(resource) >= 0 }

// Resources returns all the resources of the export, except the agent's own.
func (e *Export) Resources() (all []schema.GroupResource) {
	for _, name := range e.Schemas {
		if resource := schema.ParseGroupResource(strings.TrimSuffix(crdNameOf(name), ".core")); resource.Group != api.Group {
			all = append(all, resource)
		}
	}
	return all
}

// CRDNames returns the names that the export's resources would have as CRDs.
func (e *Export) CRDNames() (names []string) {
	for _, name := range e.Schemas {
		names = append(names, crdNameOf(name))
	}
	return names
}

func (e *Export) indexOf(resource schema.GroupResource) int {
	return slices.IndexFunc(e.Schemas, func(name string) bool { return crdNameOf(name) == catalog.CRDName(resource) })
}

// Include adds a cluster's resource to the export, or widens its schema.
func (e *Export) Include(ctx context.Context, offer Offer) (Outcome, error) {
	a := offer.API
	if served, err := e.publisher.ServedByKCP(ctx, a); served || err != nil {
		return ServedByKCP, err
	}
	current, err := e.read(ctx, a.GroupResource())
	if err != nil {
		return Unchanged, err
	}
	return e.merge(ctx, a.GroupResource(), offer.definitionFor(current), current)
}

// IncludeOwn is Include for a CRD of the agent's own.
func (e *Export) IncludeOwn(ctx context.Context, crd *apiextensionsv1.CustomResourceDefinition) (Outcome, error) {
	a, def, err := crds.Own(crd)
	if err != nil {
		return Unchanged, err
	}
	current, err := e.read(ctx, a.GroupResource())
	if err != nil {
		return Unchanged, err
	}
	return e.merge(ctx, a.GroupResource(), def, current)
}

// CheckTypes makes the admission policy of package guard for the resources that were included. There is one policy for
// them all, because kcp compiles each policy anew for every workspace that binds the export, and keeps the result.
func (e *Export) CheckTypes(ctx context.Context, export metav1.OwnerReference) error {
	return e.publisher.ApplyTypePolicy(ctx, export, e.guarded...)
}

// read returns the export's schema of a resource, or nil if the export lacks the resource.
func (e *Export) read(ctx context.Context, resource schema.GroupResource) (current *resourceSchema, _ error) {
	if i := e.indexOf(resource); i >= 0 {
		if err := connect.Do(ctx, e.provider.Get().AbsPath(schemaPath, e.Schemas[i]), &current); err != nil {
			return nil, fmt.Errorf("reading the schema %s upstream: %w", e.Schemas[i], err)
		}
	}
	return current, nil
}

func (e *Export) merge(ctx context.Context, resource schema.GroupResource, def crds.Definition, current *resourceSchema) (_ Outcome, err error) {
	// kcp 0.26, which merges lists, does not apply an export's admission policies, so there the schema must check all types.
	if def.Guarded, err = e.publisher.LosesListEntries(ctx, def); err != nil {
		return Unchanged, err
	}
	if def.Guarded && !slices.ContainsFunc(e.guarded, func(other crds.Definition) bool { return other.Name == def.Name }) { // Several clusters may offer it.
		e.guarded = append(e.guarded, def)
	}
	// The mark does not show whether the schema was made for a kcp that could not keep its selectable fields.
	if current != nil && crds.MarkOf(&current.ObjectMeta).Includes(def) && !e.selectors {
		return Unchanged, nil
	}
	name, err := e.create(ctx, crds.Change{Definition: def}, current)
	switch {
	case name == "":
		return Unchanged, err
	case current == nil:
		e.Schemas = append(e.Schemas, name)
		return Added, nil
	default:
		e.Schemas[e.indexOf(resource)] = name
		return Widened, nil
	}
}

// create makes the schema that follows the current one, and returns its name. The name is empty if none is needed.
func (e *Export) create(ctx context.Context, c crds.Change, current *resourceSchema) (string, error) {
	next, err := widen(c, current, e.selectors)
	if err != nil || next == nil {
		return "", err
	}
	body, err := json.Marshal(next)
	if err != nil {
		return "", fmt.Errorf("encoding the schema of %s: %w", c.Name, err)
	}
	request := e.provider.Post().AbsPath(schemaPath).Param("fieldManager", api.FieldManager).SetHeader("Content-Type", runtime.ContentTypeJSON)
	if e.dryRun {
		request.Param("dryRun", metav1.DryRunAll)
	}
	err = request.Body(body).Do(ctx).Error()
	switch {
	case err == nil || apierrors.IsAlreadyExists(err):
		return next.Name, nil
	case (apierrors.IsInvalid(err) || apierrors.IsForbidden(err)) && !c.DropRules: // kcp words an invalid schema as forbidden.
		c.DropRules = true
		return e.create(ctx, c, current)
	}
	return "", fmt.Errorf("creating the schema %s upstream: %w", next.Name, err)
}
