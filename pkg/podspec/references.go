package podspec

import (
	"cmp"
	"slices"
)

const (
	configMaps = "configmaps"
	secrets    = "secrets"
	claims     = "persistentvolumeclaims"
)

// Reference names an object that a PodSpec needs in its namespace.
type Reference struct {
	// Resource is "configmaps", "secrets" or "persistentvolumeclaims".
	Resource string
	Name     string
}

// References returns each ConfigMap, Secret and claim that the PodSpec names, optional or not, once and
// sorted. It passes over wrongly typed fields, which Rewrite reports.
func References(spec map[string]any) []Reference {
	var refs []Reference
	for _, m := range mentions(root(spec)) {
		refs = append(refs, m.Reference)
	}
	slices.SortFunc(refs, func(a, b Reference) int {
		return cmp.Or(cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(refs)
}

// ResourceClaimTemplates returns the name of each template from which the PodSpec claims devices, once and sorted.
func ResourceClaimTemplates(spec map[string]any) []string {
	var names []string
	for _, claim := range root(spec).list("resourceClaims") {
		if name := claim.text("resourceClaimTemplateName"); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ServiceAccount returns the name of the account that the PodSpec asks to run as.
func ServiceAccount(spec map[string]any) string { return serviceAccount(root(spec)) }

// Audiences returns the audience of each projected token, once and sorted. The empty string stands for a
// token that names none, and so is meant for the API server.
func Audiences(spec map[string]any) []string {
	var audiences []string
	for _, source := range projections(root(spec)) {
		if token := source.child("serviceAccountToken"); token.exists() {
			audiences = append(audiences, token.text("audience"))
		}
	}
	slices.Sort(audiences)
	return slices.Compact(audiences)
}

func serviceAccount(spec *object) string {
	return cmp.Or(spec.text("serviceAccountName"), spec.text("serviceAccount"), "default")
}

func containers(spec *object) []*object {
	return slices.Concat(spec.list("initContainers"), spec.list("containers"), spec.list("ephemeralContainers"))
}

// projections returns the sources of all projected volumes.
func projections(spec *object) []*object {
	var sources []*object
	for _, volume := range spec.list("volumes") {
		sources = append(sources, volume.child("projected").list("sources")...)
	}
	return sources
}

// A site is a field that can name an object: the one called key, in the object that path leads to.
type site struct {
	resource string
	path     []string
	key      string
}

var (
	pullSecretSites = []site{{secrets, nil, "name"}}
	cloneSites      = []site{{claims, nil, "name"}}
	envSites        = []site{
		{configMaps, []string{"valueFrom", "configMapKeyRef"}, "name"},
		{secrets, []string{"valueFrom", "secretKeyRef"}, "name"},
	}
	envFromSites = []site{
		{configMaps, []string{"configMapRef"}, "name"},
		{secrets, []string{"secretRef"}, "name"},
	}
	projectionSites = []site{
		{configMaps, []string{"configMap"}, "name"},
		{secrets, []string{"secret"}, "name"},
	}
	volumeSites = []site{
		{claims, []string{"persistentVolumeClaim"}, "claimName"},
		{configMaps, []string{"configMap"}, "name"},
		{secrets, []string{"secret"}, "secretName"},
		{secrets, []string{"azureFile"}, "secretName"},
		{secrets, []string{"csi", "nodePublishSecretRef"}, "name"},
		{secrets, []string{"cephfs", "secretRef"}, "name"},
		{secrets, []string{"cinder", "secretRef"}, "name"},
		{secrets, []string{"flexVolume", "secretRef"}, "name"},
		{secrets, []string{"iscsi", "secretRef"}, "name"},
		{secrets, []string{"rbd", "secretRef"}, "name"},
		{secrets, []string{"scaleIO", "secretRef"}, "name"},
		{secrets, []string{"storageos", "secretRef"}, "name"},
	}
)

// A mention is a site that is filled in.
type mention struct {
	Reference
	holder *object
	key    string
}

func mentions(spec *object) []mention {
	var found []mention
	search := func(objects []*object, sites []site) {
		for _, o := range objects {
			for _, s := range sites {
				holder := o.child(s.path...)
				if name := holder.text(s.key); name != "" {
					found = append(found, mention{Reference{s.resource, name}, holder, s.key})
				}
			}
		}
	}
	for _, container := range containers(spec) {
		search(container.list("env"), envSites)
		search(container.list("envFrom"), envFromSites)
	}
	search(spec.list("volumes"), volumeSites)
	search(projections(spec), projectionSites)
	search(cloneSources(spec), cloneSites)
	search(spec.list("imagePullSecrets"), pullSecretSites)
	return found
}

// cloneSources returns the data sources of ephemeral volumes that are claims in the Pod's own namespace.
func cloneSources(spec *object) []*object {
	var sources []*object
	for _, volume := range spec.list("volumes") {
		claim := volume.child("ephemeral", "volumeClaimTemplate", "spec")
		for _, source := range []*object{claim.child("dataSource"), claim.child("dataSourceRef")} {
			if source.text("kind") == "PersistentVolumeClaim" && source.text("apiGroup") == "" && source.text("namespace") == "" {
				sources = append(sources, source)
			}
		}
	}
	return sources
}
