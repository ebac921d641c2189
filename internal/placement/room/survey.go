package room

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// survey is what the caches showed at one moment.
type survey struct {
	capacity, allocatable corev1.ResourceList
	// room counts the Pods that wait for a node too.
	room placement.Room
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

// NotePod returns nothing for a finished Pod, and else its node, its owner, and the names and amounts of its requests.
func NotePod(o *watch.Object) []string {
	if phase := corev1.PodPhase(o.Text("status.phase")); phase == corev1.PodSucceeded || phase == corev1.PodFailed {
		return nil
	}
	var spec corev1.PodSpec
	// What cannot be read asks for nothing.
	_ = o.Only("spec.nodeName", "spec.overhead", "spec.resources",
		`"containers":spec.containers.#.{resources}`, `"initContainers":spec.initContainers.#.{resources,restartPolicy}`).Into(&spec)
	owner := cmp.Or(o.Controller(), &metav1.OwnerReference{Kind: "Pod", Name: o.Name})
	notes, requests := []string{spec.NodeName, workspace.OwnerKey(o.Namespace, owner.Kind, owner.Name)}, placement.Requests(spec)
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		notes = append(notes, string(name), strconv.FormatInt(requests[name], 10))
	}
	return notes
}

func surveyOf(nodes, pods []*watch.Object) survey {
	s, byName := survey{active: map[string]int64{}, room: placement.Room{}}, map[string]placement.Amounts{}
	slices.SortFunc(nodes, func(a, b *watch.Object) int { return cmp.Compare(a.Name, b.Name) })
	for _, o := range nodes {
		var n node
		if o.Into(&n) != nil {
			continue
		}
		s.capacity, s.allocatable = sum(s.capacity, n.Capacity), sum(s.allocatable, n.Allocatable)
		if n.Ready == corev1.ConditionTrue && !n.Unschedulable {
			byName[o.Name] = placement.AmountsOf(n.Allocatable)
			s.room = append(s.room, placement.Node{Free: byName[o.Name], Node: &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{Name: o.Name, Labels: n.Labels},
				Spec:       corev1.NodeSpec{Taints: n.Taints}, Status: corev1.NodeStatus{Allocatable: n.Allocatable},
			}})
		}
	}
	var waiting []placement.Demand
	for _, o := range pods {
		if len(o.Notes) == 0 {
			continue
		}
		requests := placement.Amounts{}
		for pair := range slices.Chunk(o.Notes[2:], 2) {
			requests[corev1.ResourceName(pair[0])], _ = strconv.ParseInt(pair[1], 10, 64)
		}
		if s.active[o.Notes[1]]++; o.Notes[0] == "" {
			waiting = append(waiting, placement.Demand{Each: requests, Count: 1})
		} else if free, usable := byName[o.Notes[0]]; usable {
			free.Take(requests, 1)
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
