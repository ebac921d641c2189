package export

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/publish/apiexport"
	"github.com/kcp-syncer/syncer/internal/rules/webhook"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

var (
	exports        = apibinding.GroupVersion.WithResource("apiexports")
	workspaceTypes = schema.GroupVersionResource{Group: "tenancy.kcp.io", Version: "v1alpha1", Resource: "workspacetypes"}
	clusterRoles   = rbacv1.SchemeGroupVersion.WithResource("clusterroles")
	hooks          = webhook.Resources[webhook.Validating]
)

type apiExport struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		LatestResourceSchemas []string `json:"latestResourceSchemas"`
	} `json:"spec"`
}

type workspaceType struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Extend struct {
			With []reference `json:"with"`
		} `json:"extend"`
		DefaultAPIBindings []reference `json:"defaultAPIBindings"`
	} `json:"spec"`
}

// reference names a WorkspaceType or an APIExport.
type reference struct {
	Path   string `json:"path"`
	Name   string `json:"name,omitempty"`
	Export string `json:"export,omitempty"`
}

// provider is the workspace that has the APIExport, with what was found there before the run.
type provider struct {
	server *connect.Server
	// name is that of the workspace's logical cluster.
	name, path string
	export     apiExport
	existed    bool
	// hook has no URL if there is to be none.
	hook webhook.ExportHook
}

func (r *Request) openProvider(ctx context.Context) (*provider, error) {
	server, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: r.FromKubeconfig[0], Context: r.FromContext, Path: r.FromCluster, Patient: true})
	if err != nil {
		return nil, err
	}
	p := &provider{server: server}
	var cluster metav1.PartialObjectMetadata
	var configuration *webhook.Configuration
	err = errors.Join(p.read(ctx, workspace.LogicalClusters, "cluster", &cluster), p.read(ctx, exports, r.Name, &p.export),
		p.read(ctx, hooks, webhook.ExportHookName(r.Name), &configuration))
	p.name, p.path, p.existed = cluster.Annotations["kcp.io/cluster"], cluster.Annotations["kcp.io/path"], p.export.UID != ""
	if err != nil {
		return nil, server.Explain(err)
	} else if p.name == "" {
		return nil, fmt.Errorf("upstream: %s is not a kcp workspace: check --from-kubeconfig", server.Config.Host)
	}
	p.export.Name = r.Name
	p.hook, err = r.chooseHook(webhook.ExportHookOf(configuration))
	return p, err
}

// chooseHook applies the flags to the webhook that the export has. What the flags leave out stays as it is.
func (r *Request) chooseHook(hook webhook.ExportHook) (webhook.ExportHook, error) {
	hook.URL, hook.Secret = cmp.Or(strings.TrimSuffix(r.WebhookURL, "/"), hook.URL), cmp.Or(hook.Secret, rand.Text())
	if u, err := url.Parse(hook.URL); hook.URL != "" && (err != nil || u.Scheme != "https" || u.Hostname() == "") {
		return hook, fmt.Errorf("--webhook-url %q must start with https://HOST", hook.URL)
	}
	if r.WebhookCAFile == "" {
		return hook, nil
	} else if hook.URL == "" {
		return hook, errors.New("--webhook-ca-file has nothing to verify: add --webhook-url")
	}
	var err error
	hook.CA, err = connect.ReadCA("--webhook-ca-file", r.WebhookCAFile)
	return hook, err
}

// read leaves its value alone if there is no such object.
func (p *provider) read(ctx context.Context, resource schema.GroupVersionResource, name string, into any) error {
	u, err := p.server.Dynamic.Resource(resource).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, into)
}

// write makes the WorkspaceType last, so that no workspace of that type exists before writes to its kinds are checked.
func (p *provider) write(ctx context.Context, e *apiexport.Export) error {
	owner, err := p.writeExport(ctx, e.Schemas)
	if err != nil {
		return err
	}
	if err := e.CheckTypes(ctx, owner); err != nil {
		return err
	}
	if p.hook.URL != "" {
		for _, c := range []*webhook.Configuration{p.hook.Defaults(owner), p.hook.Configuration(owner, e.Resources())} {
			if err := p.apply(ctx, webhook.Resources[c.Kind], c.Name, c); err != nil {
				return err
			}
		}
	}
	role := usersRole(owner)
	return errors.Join(p.apply(ctx, clusterRoles, role.Name, role), p.apply(ctx, workspaceTypes, owner.Name, p.workspaceType(owner)))
}

// writeExport fails if the export's schemas have changed since they were read: another cluster's run may have widened one.
// It starts over after any other change, such as those that kcp makes to a new export.
func (p *provider) writeExport(ctx context.Context, schemas []string) (metav1.OwnerReference, error) {
	var written apiExport
	err := retry.OnError(retry.DefaultBackoff, raced, func() (err error) {
		var current apiExport
		if err := p.read(ctx, exports, p.export.Name, &current); err != nil {
			return err
		}
		if !slices.Equal(current.Spec.LatestResourceSchemas, p.export.Spec.LatestResourceSchemas) {
			return errors.New("it has changed meanwhile: run this again")
		}
		written, err = p.sendExport(ctx, current.ResourceVersion, schemas)
		return err
	})
	if err != nil {
		return metav1.OwnerReference{}, fmt.Errorf("writing the APIExport %s: %w", p.export.Name, err)
	}
	return metav1.OwnerReference{APIVersion: written.APIVersion, Kind: written.Kind, Name: written.Name, UID: written.UID}, nil
}

func raced(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }

// sendExport patches the export if it still has that resource version. Without a version, it creates the export.
func (p *provider) sendExport(ctx context.Context, version string, schemas []string) (apiExport, error) {
	next := apiExport{
		TypeMeta:   metav1.TypeMeta{APIVersion: exports.GroupVersion().String(), Kind: "APIExport"},
		ObjectMeta: metav1.ObjectMeta{Name: p.export.Name, ResourceVersion: version},
	}
	next.Spec.LatestResourceSchemas = schemas
	if p.hook.URL != "" {
		next.Annotations = map[string]string{api.AnnotationExportKey: p.hook.Key()}
	}
	body, err := json.Marshal(next)
	if err != nil {
		return next, err
	}
	path := catalog.VersionPath(apibinding.GroupVersion)
	request := p.server.REST.Post().SetHeader("Content-Type", runtime.ContentTypeJSON).AbsPath(path, exports.Resource)
	if version != "" {
		request = p.server.REST.Patch(types.MergePatchType).AbsPath(path, exports.Resource, next.Name)
	}
	err = connect.Do(ctx, request.Param("fieldManager", api.FieldManager).Body(body), &next)
	return next, err
}

func (p *provider) apply(ctx context.Context, resource schema.GroupVersionResource, name string, object any) error {
	body, err := json.Marshal(object)
	if err == nil {
		_, err = p.server.Dynamic.Resource(resource).Patch(ctx, name, types.ApplyYAMLPatchType, body, metav1.PatchOptions{FieldManager: api.FieldManager})
	}
	if err != nil {
		return fmt.Errorf("applying %s/%s: %w", resource.Resource, name, err)
	}
	return nil
}

// workspaceType extends root:universal, for the Namespace default and for workspaces within.
func (p *provider) workspaceType(export metav1.OwnerReference) workspaceType {
	t := workspaceType{
		TypeMeta:   metav1.TypeMeta{APIVersion: workspaceTypes.GroupVersion().String(), Kind: "WorkspaceType"},
		ObjectMeta: metav1.ObjectMeta{Name: export.Name},
	}
	t.Spec.Extend.With = []reference{{Path: "root", Name: "universal"}}
	t.Spec.DefaultAPIBindings = []reference{{Path: cmp.Or(p.path, p.name), Export: export.Name}}
	return t
}

// usersRole is for the administrator to bind to those who create workspaces.
func usersRole(export metav1.OwnerReference) *rbacv1.ClusterRole {
	names := []string{export.Name}
	return &rbacv1.ClusterRole{
		TypeMeta:   metav1.TypeMeta{APIVersion: clusterRoles.GroupVersion().String(), Kind: "ClusterRole"},
		ObjectMeta: metav1.ObjectMeta{Name: webhook.ExportHookName(export.Name), OwnerReferences: []metav1.OwnerReference{export}},
		Rules: []rbacv1.PolicyRule{
			{Verbs: []string{"access"}, NonResourceURLs: []string{"/"}},
			{Verbs: []string{"bind"}, APIGroups: []string{exports.Group}, Resources: []string{exports.Resource}, ResourceNames: names},
			{Verbs: []string{"use"}, APIGroups: []string{workspaceTypes.Group}, Resources: []string{workspaceTypes.Resource}, ResourceNames: names},
		},
	}
}
