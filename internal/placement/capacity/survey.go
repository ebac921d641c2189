package capacity

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// survey is what the caches showed at one moment.
type survey struct {
	capacity, allocatable corev1.ResourceList
	// room counts the Pods that wait for a node too.
	room Room
	// active counts the unfinished Pods of each owner.
	active map[string]int64
}

// node has the fields that trimNode keeps.
type node struct {
	Labels                map[string]string
	Taints                []corev1.Taint
	Unschedulable         bool
	Capacity, Allocatable corev1.ResourceList
	Ready                 corev1.ConditionStatus
}

func trimNode(o *watch.Object) *watch.Object {
	return o.Only(`"Labels":metadata.labels`, `"Taints":spec.taints`, `"Unschedulable":spec.unschedulable`,
		`"Capacity":status.capacity`, `"Allocatable":status.allocatable`, `"Ready":status.conditions.#(type=="Ready").status`)
}

// The places in a Pod's notes. Pairs of a resource's name and its requested amount follow them.
const (
	nodeNote = iota
	ownerNote
	// constraintsNote has, for a Pod without a node, the part of its spec that says which nodes it may run on, as JSON.
	constraintsNote
	requestNotes
)

// NotePod returns what a survey needs to know of a Pod, which is nothing for a Pod that has finished.
func NotePod(o *watch.Object) []string {
	if phase := corev1.PodPhase(o.Text("status.phase")); phase == corev1.PodSucceeded || phase == corev1.PodFailed {
		return nil
	}
	var spec corev1.PodSpec
	// What cannot be read asks for nothing.
	_ = o.Only("spec.nodeName", "spec.overhead", "spec.resources",
		`"containers":spec.containers.#.{resources}`, `"initContainers":spec.initContainers.#.{resources,restartPolicy}`).Into(&spec)
	owner := cmp.Or(o.Controller(), &metav1.OwnerReference{Kind: "Pod", Name: o.Name})
	notes := []string{nodeNote: spec.NodeName, ownerNote: workspace.OwnerKey(o.Namespace, owner.Kind, owner.Name), constraintsNote: ""}
	if spec.NodeName == "" {
		if !waitsForRoom(o) {
			return notes
		}
		notes[constraintsNote] = o.Text("{spec.nodeSelector,spec.affinity,spec.tolerations}")
	}
	requests := Requests(spec)
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		notes = append(notes, string(name), strconv.FormatInt(requests[name], 10))
	}
	return notes
}

// waitsForRoom reports whether a Pod without a node would get one if there were room. A Pod that is gated would not, and nor
// would one that the scheduler has turned down for other causes only, such as a missing volume. The scheduler names its causes
// nowhere but in the message.
func waitsForRoom(pod *watch.Object) bool {
	const scheduled = `status.conditions.#(type=="PodScheduled")`
	if pod.Text(scheduled+".reason") == corev1.PodReasonUnschedulable {
		causes := pod.Text(scheduled + ".message")
		return strings.Contains(causes, "Insufficient ") || strings.Contains(causes, "Too many pods")
	}
	return pod.Text("spec.schedulingGates.0.name") == ""
}

func surveyOf(nodes, pods []*watch.Object) survey {
	s, byName := survey{active: map[string]int64{}, room: Room{}}, map[string]Amounts{}
	slices.SortFunc(nodes, func(a, b *watch.Object) int { return cmp.Compare(a.Name, b.Name) })
	for _, o := range nodes {
		var n node
		if o.Into(&n) != nil {
			continue
		}
		s.capacity, s.allocatable = sum(s.capacity, n.Capacity), sum(s.allocatable, n.Allocatable)
		if n.Ready == corev1.ConditionTrue && !n.Unschedulable {
			byName[o.Name] = AmountsOf(n.Allocatable)
			s.room = append(s.room, Node{Free: byName[o.Name], Node: &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: o.Name, Labels: n.Labels},
				Spec:       corev1.NodeSpec{Taints: n.Taints}, Status: corev1.NodeStatus{Allocatable: n.Allocatable},
			}})
		}
	}
	var waiting []Demand
	for _, o := range pods {
		if len(o.Notes) == 0 {
			continue
		}
		requests := Amounts{}
		for pair := range slices.Chunk(o.Notes[requestNotes:], 2) {
			requests[corev1.ResourceName(pair[0])], _ = strconv.ParseInt(pair[1], 10, 64)
		}
		s.active[o.Notes[ownerNote]]++
		if free, usable := byName[o.Notes[nodeNote]]; usable {
			free.Take(requests, 1)
		} else if constraints := o.Notes[constraintsNote]; constraints != "" {
			demand := Demand{Spec: &corev1.PodSpec{}, Each: requests, Count: 1}
			_ = json.Unmarshal([]byte(constraints), demand.Spec) // The cluster has validated the Pod.
			waiting = append(waiting, demand)
		}
	}
	s.room, _ = s.room.Without(waiting...)
	return s
}

func sum(total, more corev1.ResourceList) corev1.ResourceList {
	if total == nil {
		total = corev1.ResourceList{}
	}
	for name, quantity := range more {
		quantity.Add(total[name])
		total[name] = quantity
	}
	return total
}
