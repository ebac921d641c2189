package install

import (
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/credentials"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/rights"
)

// Workspace is one workspace that an installed agent serves.
type Workspace struct {
	// Name is its logical cluster's.
	Name string
	origin.Mapper
	// Server is the URL at which its Pods reach kcp.
	Server string
	// Credential is the agent's kubeconfig for it. Without one, its Secret is left as it is.
	Credential []byte
	// DNSImage is empty if it has no name server. Else that is the shared one, at DNSPort, or without a port one of this image.
	DNSImage string
	DNSPort  int
	// RegisteredAt is the address at which the administrator reached kcp.
	RegisteredAt string
	// Policy has the settings that are the workspace's own, and no kubeconfig, context or path.
	Policy config.Workspace
}

// WorkspaceName names the Secret with a workspace's credential.
func WorkspaceName(origin string) string { return api.ReservedPrefix + "workspace-" + origin }

// WorkspaceObjects returns the part of Objects that an installed agent needs to serve these workspaces too.
func (i Installation) WorkspaceObjects() []Object {
	var objects []Object
	for _, w := range i.Workspaces {
		if i.ExistingNamespaces {
			objects = append(objects, i.mappedNamespaces(w)...)
		}
		own := withLabels(map[string]string{LabelComponent: WorkspaceName(w.Origin)}, i.objectsOf(w))
		objects = append(objects, i.labelled(own...)...)
	}
	return objects
}

// objectsOf returns all that comes and goes with one workspace. The credential is last, since it starts the syncing.
func (i Installation) objectsOf(w Workspace) []Object {
	objects := i.nameServer(w)
	if i.ExistingNamespaces {
		var mapped []string
		for _, name := range i.Namespaces {
			mapped = append(mapped, w.Map(name))
			objects = append(objects, i.grantee().grantIn(w.Map(name), i.clusterScopedName()))
		}
		objects = append(objects, i.grantee().grantEverywhere(i.clusterScopedName()+":"+w.Origin, rights.ReadNamespaces(mapped))...)
	}
	if w.Credential == nil {
		return objects
	}
	return append(objects, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: i.AgentNamespace, Name: WorkspaceName(w.Origin),
			Labels:      map[string]string{api.LabelCredential: i.SyncTargetName},
			Annotations: map[string]string{api.AnnotationWorkspace: w.Name, AnnotationRegisteredAt: w.RegisteredAt},
		},
		Data: map[string][]byte{credentials.KubeconfigKey: w.Credential},
	})
}

// mappedNamespaces returns what the agent would make if it had the right. They hold users' data, and so have no
// label of the installation, by which they might be deleted with it.
func (i Installation) mappedNamespaces(w Workspace) []Object {
	policy := i.WithDefaults(w.Policy)
	var objects []Object
	for _, name := range i.Namespaces {
		objects = append(objects,
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
				Name:        w.Map(name),
				Labels:      merged(policy.NamespaceLabels, map[string]string{podSecurityLabel: policy.PodSecurityLevel, api.LabelOrigin: w.Origin}),
				Annotations: map[string]string{api.AnnotationWorkspace: w.Name, api.AnnotationUpstreamNamespace: name},
			}},
			&corev1.ServiceAccount{
				ObjectMeta:                   metav1.ObjectMeta{Namespace: w.Map(name), Name: "default"},
				AutomountServiceAccountToken: new(false),
			})
	}
	return objects
}

func merged(base, over map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}
