package publish

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
)

// KCPAPIs is the version of APIExports and their kin that every supported kcp serves.
var KCPAPIs = schema.GroupVersion{Group: "apis.kcp.io", Version: "v1alpha1"}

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
		BoundResources []BoundResource
		Conditions     []struct{ Status, Message string }
	} `json:"status"`
}

// BoundResource is one that a Binding provides.
type BoundResource struct {
	Group, Resource string
	Schema          struct{ Name string }
	StorageVersions []string
}

// ListBindings returns those of a workspace.
func ListBindings(ctx context.Context, client rest.Interface) ([]Binding, error) {
	var list struct{ Items []Binding }
	err := connect.Do(ctx, client.Get().AbsPath(VersionPath(KCPAPIs), "apibindings"), &list)
	return list.Items, err
}

// Provides returns nil unless it does.
func (b Binding) Provides(resource schema.GroupResource) *BoundResource {
	all := b.Status.BoundResources
	if i := slices.IndexFunc(all, func(r BoundResource) bool { return r.Group == resource.Group && r.Resource == resource.Resource }); i >= 0 {
		return &all[i]
	}
	return nil
}

// Trouble quotes the first condition that is false.
func (b Binding) Trouble() string {
	for _, c := range b.Status.Conditions {
		if c.Status == string(metav1.ConditionFalse) && c.Message != "" {
			return c.Message
		}
	}
	return "kcp gives no reason"
}

// A workspace cannot read an export's schemas. It sees their names, and so those say what a published CRD's mark does.
const (
	schemaPrefix  = api.ReservedPrefix
	guardedPrefix = schemaPrefix + guardedWord + "-"
)

// exported reports whether Export made its schema. It takes nil.
func (r *BoundResource) exported() bool {
	return r != nil && strings.HasPrefix(r.Schema.Name, schemaPrefix)
}

func (r *BoundResource) guarded() bool {
	return r != nil && strings.HasPrefix(r.Schema.Name, guardedPrefix)
}
