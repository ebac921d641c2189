package model

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/test/harness"
)

const (
	// annotationLife numbers each original. Unlike a UID it is known before the object exists, and copies and
	// child Pods carry it too.
	annotationLife = "model.test/life"
	// annotationParent has the UID of the copy that a child Pod was made for, also once it is orphaned.
	annotationParent = "model.test/parent"
	// annotationEdit numbers an object's edits.
	annotationEdit = "model.test/edit"
	// privateSecret is in each namespace. Nothing names or places it.
	privateSecret = "private"
	// operatorsClaim may be in each of the clusters' namespaces. It is not the workspace's.
	operatorsClaim  = "operators"
	backupFinalizer = "model.test/backup"
	// slotsPerKind is small, so that names are used again and again.
	slotsPerKind = 3
)

type kind struct {
	schema.GroupVersionResource
	name string
}

var (
	deployments = kind{schema.GroupVersionResource{Group: "apps", Version: "v1", Resource: "deployments"}, "Deployment"}
	jobs        = kind{schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "jobs"}, "Job"}
	cronJobs    = kind{schema.GroupVersionResource{Group: "batch", Version: "v1", Resource: "cronjobs"}, "CronJob"}
	pods        = core("pods", "Pod")
	claims      = core("persistentvolumeclaims", "PersistentVolumeClaim")
	configMaps  = core("configmaps", "ConfigMap")
	secrets     = core("secrets", "Secret")
	namespaces  = core("namespaces", "Namespace")
	nodes       = core("nodes", "Node")
	syncTargets = kind{api.SyncTargets, "SyncTarget"}
	placements  = kind{api.Placements, "Placement"}

	workloadKinds = []kind{deployments, jobs, pods}
	syncedKinds   = []kind{deployments, jobs, pods, claims, configMaps, secrets}
)

func core(resource, name string) kind {
	return kind{schema.GroupVersionResource{Version: "v1", Resource: resource}, name}
}

func (k kind) runsOnce() bool     { return k == jobs || k == pods }
func (k kind) isWorkload() bool   { return k == deployments || k.runsOnce() }
func (k kind) isDependency() bool { return k == configMaps || k == secrets }

// slot is a name that originals take in turn. Each workload names the ConfigMap and the Secret of its own name,
// and the first Deployment its claim as well.
type slot struct {
	kind            kind
	namespace, name string
}

func slotName(i int) string { return "item-" + strconv.Itoa(i) }

func (s slot) String() string { return s.kind.Resource + "/" + s.namespace + "/" + s.name }

func (s slot) of(k kind) slot { return slot{k, s.namespace, s.name} }

// followsWorkload reports whether the slot is a claim that a Deployment names. It gets no label of its own.
func (s slot) followsWorkload() bool { return s.kind == claims && s.name == slotName(0) }

// home returns the slot of its Namespace.
func (s slot) home() slot { return slot{kind: namespaces, name: s.namespace} }

// namespaceOrOwn returns the name of the Namespace that the slot is in, or that it is.
func (s slot) namespaceOrOwn() string { return cmp.Or(s.namespace, s.name) }

// fansOut reports whether Each and Split give it several copies. What has data or runs once gets one.
func (s slot) fansOut() bool { return s.kind == deployments && !s.of(claims).followsWorkload() }

func (s slot) manifest(life int, label string) string {
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s, labels: %s, annotations: {%s: "%d"}}, %s}`,
		s.kind.GroupVersion(), s.kind.name, s.name, labelsOf(label), annotationLife, life, s.body())
}

func (s slot) body() string {
	switch s.kind {
	case deployments:
		strategy := map[bool]string{true: "Recreate", false: "RollingUpdate"}[s.name == slotName(2)]
		return fmt.Sprintf(`spec: {replicas: 1, strategy: {type: %s}, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: %s}}`,
			strategy, s.podSpec("Always"))
	case jobs:
		return fmt.Sprintf(`spec: {template: {spec: %s}}`, s.podSpec("Never"))
	case cronJobs:
		return fmt.Sprintf(`spec: {schedule: "@hourly", jobTemplate: {%s}}`, s.of(jobs).body())
	case pods:
		return "spec: " + s.podSpec("Never")
	case claims:
		return `spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`
	}
	return `data: {value: bmV3}`
}

func (s slot) podSpec(restartPolicy string) string {
	volumes := fmt.Sprintf(`{name: settings, configMap: {name: %[1]s}}, {name: password, secret: {secretName: %[1]s}}`, s.name)
	if s.kind == deployments && s.of(claims).followsWorkload() {
		volumes += fmt.Sprintf(`, {name: data, persistentVolumeClaim: {claimName: %s}}`, s.name)
	}
	return fmt.Sprintf(`{restartPolicy: %s, containers: [{name: main, image: main}], volumes: [%s]}`, restartPolicy, volumes)
}

// edit returns a merge patch that changes what the kind allows to change.
func (k kind) edit(n int) string {
	mark := fmt.Sprintf(`metadata: {annotations: {%s: "%d"}}`, annotationEdit, n)
	switch {
	case k == deployments:
		return fmt.Sprintf(`{%s, spec: {replicas: %d, template: {%[1]s}}}`, mark, n%5)
	case k.isDependency():
		return fmt.Sprintf(`{%s, data: {value: %q}}`, mark, base64.StdEncoding.EncodeToString([]byte(strconv.Itoa(n))))
	}
	return "{" + mark + "}"
}

// object is an original, a copy, a child Pod or a mirror.
type object struct{ harness.Object }

func wrap(u *unstructured.Unstructured) *object { return &object{harness.Object{Unstructured: u}} }

// life is zero for what the driver did not make.
func (o *object) life() int {
	n, _ := strconv.Atoi(o.GetAnnotations()[annotationLife])
	return n
}

func (o *object) deleting() bool { return o.GetDeletionTimestamp() != nil }
func (o *object) retained() bool { return o.GetAnnotations()[api.AnnotationRetained] != "" }
func (o *object) started() bool  { return o.GetAnnotations()[api.AnnotationStarted] != "" }
func (o *object) bound() bool    { return o.Field(".spec.volumeName") != "" }
func (o *object) isChild() bool  { return o.parent() != "" }

func (o *object) parent() types.UID { return types.UID(o.GetAnnotations()[annotationParent]) }

func (o *object) ownedBy(owner types.UID) bool {
	return slices.ContainsFunc(o.GetOwnerReferences(), func(r metav1.OwnerReference) bool { return r.UID == owner })
}

func (o *object) backingUp() bool { return slices.Contains(o.GetFinalizers(), backupFinalizer) }

// shows returns nil unless the object is a mirror.
func (o *object) shows() *api.Mirror { return api.MirrorOf(o.GetName(), o.GetAnnotations()) }

func (o *object) label() string {
	if target, set := o.GetLabels()[api.LabelTarget]; set {
		return target
	} else if name := o.GetLabels()[api.LabelPlacement]; name != "" {
		return placementMark + name
	}
	return unlabelled
}

func (o *object) choice() string {
	return cmp.Or(o.returnedChoice(), o.GetAnnotations()[api.AnnotationPlaced])
}
func (o *object) place() place { return placeOf(o.label(), o.choice()) }

// staysIn reports whether a Namespace has lost its label, and remains in the target.
func (o *object) staysIn(target string) bool {
	return o.label() == unlabelled && placement.ParsePlaced(o.GetAnnotations()[api.AnnotationStays]).Has(target)
}

func (o *object) heldBy(target string) bool {
	return slices.Contains(o.GetFinalizers(), api.Finalizer(target))
}

// number is zero for a field that is not set.
func (o *object) number(path string) int {
	n, _ := strconv.Atoi(o.Field(path))
	return n
}

// revision orders the writes to one cluster, all of whose resources are in one etcd.
func (o *object) revision() int {
	n, _ := strconv.Atoi(o.GetResourceVersion())
	return n
}

// content is all that edits and drift change, but for the replicas.
func (o *object) content() string {
	edit, _, _ := unstructured.NestedString(o.UnstructuredContent(), "spec", "template", "metadata", "annotations", annotationEdit)
	return strings.Join([]string{o.GetAnnotations()[annotationEdit], edit, o.Field(".data")}, "|")
}

func (o *object) succeeded() bool {
	return o.Field(".status.phase") == "Succeeded" || o.Field(`.status.conditions[?(@.type=="Complete")].status`) == "True"
}

func (o *object) finished() bool {
	return o.succeeded() || o.Field(".status.phase") == "Failed" || o.Field(`.status.conditions[?(@.type=="Failed")].status`) == "True"
}
