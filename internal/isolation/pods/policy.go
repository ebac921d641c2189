// Package pods holds a workspace's PodSpecs to what the operator allows: their volumes, their priority and their nodes.
package pods

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// localVolumes hold nothing but what the Pod's own namespace, image or node has. Pod Security judges hostPath.
var localVolumes = []string{
	"configMap", "downwardAPI", "emptyDir", "ephemeral", "hostPath", "image", "persistentVolumeClaim", "projected", "secret",
}

// identityDrivers give a Pod only what its namespace and ServiceAccount are entitled to. Other CSI drivers, such as
// those for NFS and SMB, take any server and path from an inline volume.
var identityDrivers = []string{
	"csi.cert-manager.io", "csi.spiffe.io", "secrets-store.csi.k8s.io", "secrets-store-gke.csi.k8s.io", "spiffe.csi.cert-manager.io",
}

const systemClasses = "system-"

// Policy is what one workspace's Pods may do.
type Policy struct {
	// Privileged is true for that Pod Security level.
	Privileged bool
	// PriorityClasses and NodeSelector are the settings of those names.
	PriorityClasses []string
	NodeSelector    map[string]string
	// DefaultClass is the one that the cluster gives a Pod which names none, if that is known.
	DefaultClass string
}

// PolicyOf returns the Policy of a Translator's workspace, with no DefaultClass.
func PolicyOf(t *translate.Translator) Policy {
	return Policy{Privileged: t.Policy.PodSecurityLevel == "privileged", PriorityClasses: t.Isolation.PriorityClasses, NodeSelector: t.Isolation.NodeSelector}
}

// AllowsClass reports whether Pods may use a PriorityClass. No pattern takes in a system class by accident.
func (p Policy) AllowsClass(name string) bool {
	system := strings.HasPrefix(name, systemClasses)
	if p.PriorityClasses == nil {
		return !system
	}
	return slices.ContainsFunc(p.PriorityClasses, func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, prefix) && strings.HasPrefix(prefix, systemClasses) == system
	})
}

// violation has a subject that is the same in an original and its copy, and a message with the cause and the remedy.
type violation struct{ subject, message string }

// Check returns the first violation in an original or a copy, or nil.
func (p Policy) Check(kind kinds.Kind, obj *unstructured.Unstructured) error {
	if found := p.violations(kind, obj); len(found) > 0 {
		return errors.New(found[0].message)
	}
	return nil
}

// CheckEdit is Check for a copy that is to replace a running one. An edit that brings no new template, no new violation
// and no more Pods passes, so that a workload which is older than the rule can still be labelled, paused and scaled down.
func (p Policy) CheckEdit(kind kinds.Kind, want, running *unstructured.Unstructured) error {
	found := p.violations(kind, want)
	if len(found) > 0 && translate.StampOf(want).Source == translate.StampOf(running).Source && !grows(kind, want, running) {
		tolerated := p.violations(kind, running)
		found = slices.DeleteFunc(found, func(v violation) bool {
			return slices.ContainsFunc(tolerated, func(old violation) bool { return old.subject == v.subject })
		})
	}
	if len(found) > 0 {
		return errors.New(found[0].message)
	}
	return nil
}

func grows(kind kinds.Kind, want, running *unstructured.Unstructured) bool {
	return slices.ContainsFunc([]field.Path{translate.Replicas, kind.Parallelism}, func(path field.Path) bool {
		next, _ := path.Get(want.Object).(int64)
		now, _ := path.Get(running.Object).(int64)
		return next > now
	})
}

func (p Policy) violations(kind kinds.Kind, obj *unstructured.Unstructured) (found []violation) {
	specs, _ := podspec.Find(obj.Object, kind.PodSpecs) // The translation reports what is wrong with them.
	for _, match := range specs {
		for _, v := range slices.Concat(p.volumes(match.Spec), p.priority(match.Spec), p.nodes(match.Spec)) {
			found = append(found, violation{match.Location + " " + v.subject, match.Location + ": " + v.message})
		}
	}
	return found
}

func (p Policy) volumes(spec map[string]any) (found []violation) {
	if p.Privileged {
		return nil
	}
	for _, volume := range field.Path("volumes").Maps(spec) {
		for _, source := range slices.Sorted(maps.Keys(volume)) {
			if source == "name" || volume[source] == nil || slices.Contains(localVolumes, source) {
				continue
			}
			if source == "csi" {
				driver := field.Path("csi.driver").Text(volume)
				if slices.Contains(identityDrivers, driver) {
					continue
				}
				source += " with the driver " + driver
			}
			subject := fmt.Sprintf("the volume %v is of type %s", volume["name"], source)
			found = append(found, violation{subject, subject + ", through which a node could mount other workspaces' data: " +
				"use a PersistentVolumeClaim, or ask the cluster's operator for the podSecurityLevel privileged"})
		}
	}
	return found
}

func (p Policy) priority(spec map[string]any) []violation {
	name, cause := field.Path("priorityClassName").Text(spec), "priorityClassName is %s"
	if name == "" {
		name, cause = p.DefaultClass, "with no priorityClassName, Pods get the cluster's default class %s"
	}
	if name == "" || p.AllowsClass(name) {
		return nil
	}
	return []violation{{"class " + name, fmt.Sprintf(cause, name) + ", which this workspace may not use: " +
		"name one that `kubectl get priorityclasses` shows, or ask the cluster's operator to add it to priorityClasses"}}
}

func (p Policy) nodes(spec map[string]any) (found []violation) {
	own, _ := spec["nodeSelector"].(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(p.NodeSelector)) {
		if value := own[key]; value != nil && value != p.NodeSelector[key] {
			subject := fmt.Sprintf("nodeSelector has %s=%v", key, value)
			found = append(found, violation{subject, fmt.Sprintf(
				"%s, but the cluster's operator keeps this workspace's Pods on nodes with %s=%s: leave that key out", subject, key, p.NodeSelector[key])})
		}
	}
	return found
}

// CheckSelected returns an error for a copy that lacks the operator's nodeSelector and is not rolled to get it: it runs
// once, or an earlier release has let its template name a node.
func (p Policy) CheckSelected(kind kinds.Kind, copied *unstructured.Unstructured) error {
	specs, _ := podspec.Find(copied.Object, kind.PodSpecs)
	for _, match := range specs {
		if !kind.RunOnce && match.Spec["nodeName"] == nil {
			continue
		}
		own, _ := match.Spec["nodeSelector"].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(p.NodeSelector)) {
			if own[key] != p.NodeSelector[key] {
				return fmt.Errorf("it was made before the cluster's operator set the nodeSelector %s=%s: create it anew to move it", key, p.NodeSelector[key])
			}
		}
	}
	return nil
}
