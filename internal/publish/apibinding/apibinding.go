// Package apibinding reads a workspace's APIBindings, which say what resources it gets from APIExports.
package apibinding

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kcp-dev/logicalcluster/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// GroupVersion is the version of APIBindings, APIExports and APIResourceSchemas that every supported kcp serves.
var GroupVersion = schema.GroupVersion{Group: "apis.kcp.io", Version: "v1alpha1"}

// A workspace cannot read the schemas of an export, but its APIBinding shows their names. So the start of a name says
// what a published CRD says in its annotation.
const (
	// SchemaPrefix starts the name of every schema that `syncer export` has made.
	SchemaPrefix = api.ReservedPrefix
	// GuardedSchemaPrefix starts the name of such a schema if package guard has taken its lists out.
	GuardedSchemaPrefix = SchemaPrefix + "guarded-"
)

// Binding is the part of an APIBinding that bears on syncing.
type Binding struct {
	Metadata struct {
		Name              string            `json:"name"`
		Annotations       map[string]string `json:"annotations,omitempty"`
		DeletionTimestamp *metav1.Time      `json:"deletionTimestamp,omitempty"`
	} `json:"metadata"`
	Spec struct {
		Reference struct {
			Export struct{ Path, Name string }
		}
	} `json:"spec"`
	Status struct {
		Phase          string
		ExportCluster  string `json:"apiExportClusterName"`
		BoundResources []Resource
		Conditions     []struct{ Status, Message string }
	} `json:"status"`
}

// Resource is a resource that a Binding provides.
type Resource struct {
	Group, Resource string
	Schema          struct{ Name string }
	StorageVersions []string
}

// List returns the APIBindings of a workspace.
func List(ctx context.Context, client rest.Interface) ([]Binding, error) {
	var list struct{ Items []Binding }
	err := connect.Do(ctx, client.Get().AbsPath(catalog.VersionPath(GroupVersion), "apibindings"), &list)
	return list.Items, err
}

// Provides returns the binding's entry for a resource, or nil if it has none.
func (b Binding) Provides(resource schema.GroupResource) *Resource {
	all := b.Status.BoundResources
	if i := slices.IndexFunc(all, func(r Resource) bool { return r.Group == resource.Group && r.Resource == resource.Resource }); i >= 0 {
		return &all[i]
	}
	return nil
}

// Trouble returns the message of the binding's first condition that is false.
func (b Binding) Trouble() string {
	for _, c := range b.Status.Conditions {
		if c.Status == string(metav1.ConditionFalse) && c.Message != "" {
			return c.Message
		}
	}
	return "kcp gives no reason"
}

// Exported reports whether `syncer export` has made the resource's schema. It is false for nil.
func (r *Resource) Exported() bool {
	return r != nil && strings.HasPrefix(r.Schema.Name, SchemaPrefix)
}

// Guarded reports whether the resource's schema lacks its keyed lists. It is false for nil.
func (r *Resource) Guarded() bool {
	return r != nil && strings.HasPrefix(r.Schema.Name, GuardedSchemaPrefix)
}

// FromExports returns the resources that a workspace gets from what `syncer export` has made in another workspace. kcp
// admits their objects by the webhooks and policies of that other workspace.
func FromExports(bindings []Binding) (all []schema.GroupResource) {
	for _, b := range bindings {
		if b.Status.ExportCluster == b.Metadata.Annotations[logicalcluster.AnnotationKey] {
			continue
		}
		for _, r := range b.Status.BoundResources {
			if r.Exported() {
				all = append(all, schema.GroupResource{Group: r.Group, Resource: r.Resource})
			}
		}
	}
	return all
}

// Export names an APIExport, as in root:apis:workloads. The empty one is none.
type Export string

// Split returns the path of the export's workspace, and the export's name.
func (e Export) Split() (path logicalcluster.Path, name string) {
	return logicalcluster.NewPath(string(e)).Split()
}

// Validate takes the empty Export too.
func (e Export) Validate() error {
	if path, _ := e.Split(); e != "" && (path.Empty() || !logicalcluster.NewPath(string(e)).IsValid()) {
		return fmt.Errorf("the export %q: write it as WORKSPACE:NAME, such as root:apis:workloads", e)
	}
	return nil
}

// Among returns the binding of the export, or nil.
func (e Export) Among(bindings []Binding) *Binding {
	path, name := e.Split()
	if i := slices.IndexFunc(bindings, func(b Binding) bool {
		return b.Spec.Reference.Export.Name == name && (b.Spec.Reference.Export.Path == path.String() || b.Status.ExportCluster == path.String())
	}); i >= 0 {
		return &bindings[i]
	}
	return nil
}
