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
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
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

// Settings describe one export.
type Settings struct {
	Name string
	// WebhookURL and WebhookCAFile say how kcp reaches and verifies the gateway's listener for webhooks.
	WebhookURL, WebhookCAFile string
	DryRun                    bool
}

// Provider is the workspace that has the APIExport, with what was found there before the run. Workspaces see no change until Write.
type Provider struct {
	*apiexport.Export
	// Outcomes has the names of resources by what has become of them.
	Outcomes map[apiexport.Outcome][]string

	server *connect.Server
	dryRun bool
	// name is that of the workspace's logical cluster.
	name, path string
	export     apiExport
	existed    bool
	// hook has no URL if there is to be none.
	hook webhook.JudgingHook
}

// Open reads the export, if there is one yet, and includes the agent's own kinds in it.
func Open(ctx context.Context, server *connect.Server, s Settings) (*Provider, error) {
	p := &Provider{server: server, dryRun: s.DryRun, Outcomes: map[apiexport.Outcome][]string{}}
	err := p.survey(ctx, s)
	if err != nil {
		return nil, err
	}
	if p.Export, err = apiexport.Open(ctx, server.REST, p.export.Spec.LatestResourceSchemas, s.DryRun); err != nil {
		return nil, server.Explain(err)
	}
	for _, crd := range []*apiextensionsv1.CustomResourceDefinition{api.SyncTargetCRD(), api.PlacementCRD()} {
		outcome, err := p.IncludeOwn(ctx, crd)
		if err != nil {
			return nil, server.Explain(err)
		}
		p.Outcomes[outcome] = append(p.Outcomes[outcome], crd.Name)
	}
	return p, nil
}

// Include adds a cluster's resource to the export, or widens its schema.
func (p *Provider) Include(ctx context.Context, offer apiexport.Offer) error {
	outcome, err := p.Export.Include(ctx, offer)
	if err != nil {
		return fmt.Errorf("%s: %w", offer.API.GroupResource(), p.server.Explain(err))
	}
	p.Outcomes[outcome] = append(p.Outcomes[outcome], offer.API.GroupResource().String())
	return nil
}

func (p *Provider) survey(ctx context.Context, s Settings) error {
	var cluster metav1.PartialObjectMetadata
	var configuration *webhook.Configuration
	err := errors.Join(p.read(ctx, workspace.LogicalClusters, "cluster", &cluster), p.read(ctx, exports, s.Name, &p.export),
		p.read(ctx, hooks, webhook.ExportHookName(s.Name), &configuration))
	p.name, p.path, p.existed = cluster.Annotations["kcp.io/cluster"], cluster.Annotations["kcp.io/path"], p.export.UID != ""
	if err != nil {
		return p.server.Explain(err)
	} else if p.name == "" {
		return fmt.Errorf("upstream: %s is not a kcp workspace: check --from-kubeconfig", p.server.Config.Host)
	}
	p.export.Name = s.Name
	p.hook, err = s.chooseHook(webhook.JudgingHookOf(configuration))
	return err
}

// Validate checks the settings for webhooks, as far as that takes no server.
func (s Settings) Validate() error {
	if u, err := url.Parse(s.WebhookURL); s.WebhookURL != "" && (err != nil || u.Scheme != "https" || u.Hostname() == "") {
		return fmt.Errorf("--webhook-url %q must start with https://HOST", s.WebhookURL)
	}
	_, err := connect.ReadCA("--webhook-ca-file", s.WebhookCAFile)
	return err
}

// chooseHook applies the flags to the webhook that the export has. What the flags leave out stays as it is.
func (s Settings) chooseHook(hook webhook.JudgingHook) (_ webhook.JudgingHook, err error) {
	hook.URL, hook.Secret = cmp.Or(strings.TrimSuffix(s.WebhookURL, "/"), hook.URL), cmp.Or(hook.Secret, rand.Text())
	if s.WebhookCAFile == "" {
		return hook, nil
	} else if hook.URL == "" {
		return hook, errors.New("--webhook-ca-file has nothing to verify: add --webhook-url")
	}
	hook.CA, err = connect.ReadCA("--webhook-ca-file", s.WebhookCAFile)
	return hook, err
}

// read leaves its value alone if there is no such object.
func (p *Provider) read(ctx context.Context, resource schema.GroupVersionResource, name string, into any) error {
	u, err := p.server.Dynamic.Resource(resource).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, into)
}

// Write shows the workspaces what has been included. In a dry run it does nothing.
func (p *Provider) Write(ctx context.Context) error {
	if p.dryRun {
		return nil
	}
	return p.server.Explain(p.write(ctx, p.Export))
}

// write makes the WorkspaceType last, so that no workspace of that type exists before writes to its kinds are checked.
func (p *Provider) write(ctx context.Context, e *apiexport.Export) error {
	owner, err := p.writeExport(ctx, e.Schemas)
	if err != nil {
		return err
	}
	if err := e.CheckTypes(ctx, owner); err != nil {
		return err
	}
	if p.hook.URL != "" {
		for _, c := range []*webhook.Configuration{p.hook.Defaults(owner), p.hook.Configuration(owner, append(e.Resources(), api.Placements.GroupResource()))} {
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
func (p *Provider) writeExport(ctx context.Context, schemas []string) (metav1.OwnerReference, error) {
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
func (p *Provider) sendExport(ctx context.Context, version string, schemas []string) (apiExport, error) {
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

func (p *Provider) apply(ctx context.Context, resource schema.GroupVersionResource, name string, object any) error {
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
func (p *Provider) workspaceType(export metav1.OwnerReference) workspaceType {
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
