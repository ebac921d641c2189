package publisher

import (
	"context"
	"encoding/json"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/publish/crds"
	"github.com/kcp-syncer/syncer/internal/publish/guard"
)

const (
	policies       = "validatingadmissionpolicies"
	policyBindings = "validatingadmissionpolicybindings"
)

var admissionPath = catalog.VersionPath(admissionv1.SchemeGroupVersion)

// build identifies a kcp server, so that its workspaces share one probe and an upgrade of kcp brings a new one.
type build struct {
	host    string
	version version.Info
}

// needsGuard decides whether a CRD is published without its lists, given the mark that it has now. A CRD that has its lists
// keeps them while kcp can merge them: its objects record who has applied each entry of a list, and agents of the previous
// release would put the lists back.
func (p *Publisher) needsGuard(ctx context.Context, def crds.Definition, current crds.Mark) (bool, error) {
	if !current.Ours() || current.Guarded {
		return def.Guarded, nil
	}
	return p.LosesListEntries(ctx, def)
}

// LosesListEntries reports whether this kcp would lose entries of the definition's lists in a strategic merge patch.
func (p *Publisher) LosesListEntries(ctx context.Context, def crds.Definition) (bool, error) {
	if !def.Guarded {
		return false, nil
	}
	info, err := p.survey.Load().version.get(ctx, struct{}{}, func() (info version.Info, err error) {
		err = p.upstream.do(ctx, "reading the version", p.upstream.get("/version"), &info)
		return info, err
	})
	if err != nil {
		return false, err
	}
	merges, err := p.source.cache.Load().mergesLists.get(ctx, build{p.upstream.get().URL().Host, info}, func() (bool, error) {
		var models guard.Models // This group is in every workspace, is served from CRDs, and has keyed lists.
		err := p.upstream.readOpenAPI(ctx, apibinding.GroupVersion, &models)
		return models.MergeLists(), err
	})
	return !merges, err
}

// CheckTypes makes the admission policy of package guard for a resource whose CRD is guarded, unless the policy exists.
// With narrow rights it does nothing, since register has made the policy.
func (p *Publisher) CheckTypes(ctx context.Context, a catalog.API) error {
	p.checkingTypes.Lock()
	defer p.checkingTypes.Unlock()
	survey := p.survey.Load()
	if survey.narrow {
		return nil
	}
	crd, err := survey.crd(ctx, catalog.CRDName(a.GroupResource()))
	if err != nil || !crds.MarkOf(crd).Guarded {
		return err
	}
	if _, isNew := survey.created.Load(crd.Name); !isNew {
		if done, err := p.hasTypePolicy(ctx, crd); done || err != nil {
			return err
		}
	}
	def, err := p.source.Define(ctx, a, "")
	if err != nil {
		return err
	}
	owner := metav1.OwnerReference{APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition", Name: crd.Name, UID: crd.UID}
	return p.ApplyTypePolicy(ctx, owner, def)
}

// hasTypePolicy looks for the binding, which is written last. A binding that an earlier CRD of that name owns does not count.
func (p *Publisher) hasTypePolicy(ctx context.Context, crd *metav1.ObjectMeta) (bool, error) {
	var binding metav1.PartialObjectMetadata
	name := api.TypePolicyName(crd.Name)
	err := p.upstream.do(ctx, "reading the binding "+name, p.upstream.get(admissionPath, policyBindings, name), &binding)
	return slices.ContainsFunc(binding.OwnerReferences, func(ref metav1.OwnerReference) bool { return ref.UID == crd.UID }), ignoreNotFound(err)
}

// ApplyTypePolicy writes one admission policy for all the guarded definitions. The policy is deleted with its owner.
func (p *Publisher) ApplyTypePolicy(ctx context.Context, owner metav1.OwnerReference, guarded ...crds.Definition) error {
	policy, binding, err := typePolicy(owner, guarded)
	if err != nil || policy == nil {
		return err
	}
	if err := p.apply(ctx, policies, policy.Name, policy); err != nil {
		return err
	}
	return p.apply(ctx, policyBindings, binding.Name, binding)
}

func typePolicy(owner metav1.OwnerReference, guarded []crds.Definition) (_ *admissionv1.ValidatingAdmissionPolicy, _ *admissionv1.ValidatingAdmissionPolicyBinding, err error) {
	decoding.Lock()
	defer decoding.Unlock()
	specs := make([]apiextensionsv1.CustomResourceDefinitionSpec, len(guarded))
	for i, def := range guarded {
		if specs[i], err = def.Spec(); err != nil {
			return nil, nil, err
		}
	}
	policy, binding := guard.TypePolicy(owner, specs)
	return policy, binding, nil
}

// apply uses server-side apply, because unlike the right to create, the right to do that can be limited to one name.
func (p *Publisher) apply(ctx context.Context, resource, name string, object any) error {
	body, err := json.Marshal(object)
	if err != nil {
		return err
	}
	request := p.upstream.client.Patch(types.ApplyYAMLPatchType).AbsPath(admissionPath, resource, name).
		Param("fieldManager", api.FieldManager).Param("force", "true").SetHeader("Accept", metadataOnly).Body(body)
	return p.upstream.do(ctx, "applying "+resource+"/"+name, request, &metav1.PartialObjectMetadata{})
}
