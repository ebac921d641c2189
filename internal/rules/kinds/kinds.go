// Package kinds holds all that differs between kinds, as data: where their PodSpecs are, which fields the
// cluster owns, which must not reach it. The translation and the loop read this and know no kind by name.
package kinds

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// Role says how the objects of a kind are placed, and what becomes of their copies.
type Role int

const (
	// Workload objects are placed by label, in one cluster at a time.
	Workload Role = iota
	// Dependency objects go to every cluster in which something names them.
	Dependency
	// Claim objects follow what names them, to one cluster at a time, and their copies outlast a move.
	Claim
)

// Kind describes one resource.
type Kind struct {
	Role Role
	// PodSpecs are the places of its PodSpecs.
	PodSpecs []podspec.Path
	// IsPod says that the object is itself the Pod, with a phase and a UID that its containers can see.
	IsPod bool
	// Governs says that its objects bind all in their namespace. They go wherever that does, and before any workload.
	Governs bool
	// RunOnce objects are never made a second time, and their PodSpecs are translated once.
	RunOnce bool
	// Parallelism holds the number of Pods that a run-once object has at a time.
	Parallelism field.Path
	// Single objects go to one cluster of several, as do those that run once or have data.
	Single bool
	// Surges reports whether an object runs old and new Pods together in its own updates. It can then do so in two clusters.
	Surges func(obj map[string]any) bool
	// Autoscales says that its objects set the replicas of others.
	Autoscales bool
	// Budget says that its objects limit the disruption of the Pods that they select, as a PodDisruptionBudget does.
	Budget bool
	// NoDNS keeps its Pods from using the workspace's name server.
	NoDNS bool
	// Revision objects are their owner's record of one of its templates, so a mirror must show that exactly.
	Revision bool
	// Confidential is a field whose values no digest may depend on, since guesses could be tested against it.
	Confidential string
	// Identity is the default of the identity annotation.
	Identity string

	// Owned fields get their values in the cluster.
	Owned []Owned
	// Awaited reports whether a plain cluster's answer to the write of an object would have allocated values in Owned fields. The
	// gateway then holds its answer until the cluster has spoken.
	Awaited func(obj map[string]any) bool
	// Shared fields go down when the user changes them, and are otherwise the cluster's controllers' to move.
	Shared []field.Path
	// Editable are the fields, besides labels and annotations, in which an edit of a mirror reaches its child.
	Editable []field.Path
	// Adopters are the kinds whose controllers take a matching object for their own, and let go of it again.
	Adopters []string
	// Status returns what to show, given the original's status and the copy's, where kcp writes a part of it too.
	Status func(shown, copied map[string]any) map[string]any
	// Finalizers are those of Kubernetes' own controllers, which kcp lacks. An exported manifest brings them along.
	Finalizers []string
	// Fixed fields go down when the copy is made, and cannot change afterwards.
	Fixed []field.Path
	// Dropped fields do not go down.
	Dropped []Dropped
	// Refused fields would reach beyond the workspace's namespaces; the value says how. They may be false or an empty list.
	Refused map[field.Path]string
	// DroppedKeys are the starts of labels and annotations that the cluster's controllers write.
	DroppedKeys []string
	// Shown is an annotation that is written on the copy, and read on the original.
	Shown string
	// SelectorLabels returns the labels, of the object and its templates, that the cluster generates.
	SelectorLabels func(obj map[string]any) []string
	// Grows is a list to which admission adds, and from which nothing may be taken afterwards.
	Grows field.Path

	// SecretNames are fields outside PodSpecs that name a Secret.
	SecretNames []field.Path
	// Annotations has, by key, the resource of which an annotation names an object, as NAME or NAMESPACE/NAME.
	Annotations map[string]string
	// Selector is a map of labels that picks Pods.
	Selector field.Path
	// KeepAddresses takes the network addresses out of an object that a function does not accept.
	KeepAddresses func(obj map[string]any, accept func(address string) bool)
	// NamespaceNames and NamespaceSelectors are fields outside PodSpecs that refer to namespaces.
	NamespaceNames, NamespaceSelectors []field.Path
	// Peers are lists of network peers, in which an empty list stands for everyone.
	Peers []field.Path
	// Egress is a list of rules for traffic that leaves Pods.
	Egress field.Path
	// ObjectReferences name other objects of the namespace, by its name and their UID in the cluster.
	ObjectReferences []field.Path
	// StatusReferences is a list of such references in the status.
	StatusReferences field.Path
	// UIDFields hold the UID of the object itself, or of its controller.
	UIDFields []field.Path
	// BoundTo refers to the claim of a cluster-scoped object. Only the workspace that has that claim sees it.
	BoundTo field.Path
	// Namesake is the kind, of the core group, for whose objects the cluster makes one of this kind: with their name and
	// labels, and with no owner.
	Namesake string
	// ClaimTemplates names the claims that the cluster makes for the object, as TEMPLATE-NAME-ORDINAL.
	ClaimTemplates field.Path
	// Subdomain is a field outside PodSpecs that gives its Pods their subdomain.
	Subdomain field.Path
	// TTL holds the seconds after which a finished original is deleted.
	TTL field.Path
}

// Owned is a field whose value the cluster allocates, unless the user has chosen one. The cluster's value shows upstream and never flows down.
type Owned struct {
	Path field.Path
	// Chosen reports whether a user may ask for this value. Without it, no value goes down.
	Chosen func(obj map[string]any, value any) bool
}

// Dropped is a field that is left out of the copy, always or When the map around it says so.
type Dropped struct {
	Path field.Path
	When func(obj, parent map[string]any) bool
}

// For returns the description of a resource: the built-in one, with the operator's settings and the paths
// from its CRDs' annotations.
func For(resource schema.GroupResource, settings []config.Kind, annotations ...string) (Kind, error) {
	kind := builtin[resource.String()]
	kind.PodSpecs, kind.Owned = slices.Clone(kind.PodSpecs), slices.Clone(kind.Owned)
	for _, s := range settings {
		if err := kind.configure(s); err != nil {
			return Kind{}, fmt.Errorf("%s: %w", resource, err)
		}
	}
	for _, annotation := range annotations {
		paths, err := podspec.ParsePaths(annotation)
		if err != nil {
			return Kind{}, fmt.Errorf("%s: the pod-spec-paths annotation of its CRD: %w", resource, err)
		}
		kind.add(paths...)
	}
	return kind, nil
}

func (k *Kind) configure(s config.Kind) error {
	for _, text := range s.RemovePodSpecPaths {
		path, err := podspec.ParsePath(text)
		if err != nil {
			return err
		}
		k.PodSpecs = slices.DeleteFunc(k.PodSpecs, equalTo(path))
	}
	for _, text := range s.PodSpecPaths {
		path, err := podspec.ParsePath(text)
		if err != nil {
			return err
		}
		k.add(path)
	}
	owned, ownedErr := fieldsAt(s.ClusterOwnedFields)
	shared, sharedErr := fieldsAt(s.SharedFields)
	if err := cmp.Or(ownedErr, sharedErr); err != nil {
		return err
	}
	for _, path := range owned {
		k.Owned = append(k.Owned, Owned{Path: path})
	}
	k.Shared = slices.Concat(k.Shared, shared)
	k.annotates(Secrets, s.SecretAnnotations)
	k.annotates(ConfigMaps, s.ConfigMapAnnotations)
	if s.RunOnce != nil {
		k.RunOnce = *s.RunOnce
	}
	if s.DNS != nil {
		k.NoDNS = !*s.DNS
	}
	if s.Identity != "" {
		k.Identity = s.Identity
	}
	return nil
}

// annotates gives references to workloads only, as add does PodSpecs.
func (k *Kind) annotates(resource string, keys []string) {
	if k.Role != Workload || len(keys) == 0 {
		return
	}
	all := map[string]string{}
	maps.Copy(all, k.Annotations)
	for _, key := range keys {
		all[key] = resource
	}
	k.Annotations = all
}

func fieldsAt(texts []string) ([]field.Path, error) {
	var fields []field.Path
	for _, text := range texts {
		path, err := podspec.ParsePath(text)
		if err != nil {
			return nil, err
		}
		parsed, err := field.Parse(path.String())
		if err != nil {
			return nil, err
		}
		fields = append(fields, parsed)
	}
	return fields, nil
}

// add gives PodSpecs to workloads only. Nothing makes Pods of a claim or a ConfigMap, and one that named
// others could wait for itself.
func (k *Kind) add(paths ...podspec.Path) {
	if k.Role != Workload {
		return
	}
	for _, path := range paths {
		if !slices.ContainsFunc(k.PodSpecs, equalTo(path)) {
			k.PodSpecs = append(k.PodSpecs, path)
		}
	}
}

func equalTo(path podspec.Path) func(podspec.Path) bool {
	return func(other podspec.Path) bool { return other.String() == path.String() }
}

// AwaitsFinalizers reports whether one of these keeps a deleted object's copy, as it would keep the object in a
// plain cluster. A Pod stops whatever its finalizers. Those of agents and of the garbage collector wait for the
// copy in their turn, and nobody upstream would remove the kind's own.
func (k Kind) AwaitsFinalizers(finalizers []string) bool {
	return !k.IsPod && slices.ContainsFunc(finalizers, func(f string) bool {
		return !strings.HasPrefix(f, api.Prefix) && f != metav1.FinalizerDeleteDependents && f != metav1.FinalizerOrphanDependents &&
			!slices.Contains(k.Finalizers, f)
	})
}

// MakesClaim reports whether a claim has the name that one of an object's templates would give it.
func (k Kind) MakesClaim(owner *unstructured.Unstructured, claim string) bool {
	return k.ClaimTemplates != "" && slices.ContainsFunc(k.ClaimTemplates.Values(owner.Object), func(template any) bool {
		name, _ := template.(string)
		ordinal, matches := strings.CutPrefix(claim, name+"-"+owner.GetName()+"-")
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return matches && err == nil
	})
}
