package translate

import (
	"cmp"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// hostsName is that of the init container which writes a Pod's /etc/hosts, and of the volume that holds the file.
const hostsName = api.ReservedPrefix + "hosts"

// hostsMemory is the least limit under which that container is sure to start.
var hostsMemory = resource.MustParse("32Mi")

// AddHostsFile gives the Pods that have a subdomain an /etc/hosts with their full name in the workspace. live is the copy that the
// cluster has, or nil.
//
// Programs store their full name as their identity, so a copy whose Pods have had the cluster's name keeps that. The stamp does not
// count the file, and a copy gets a newer image only with a new template. So no upgrade restarts a Pod.
func (t *Translator) AddHostsFile(c *Copy, live *unstructured.Unstructured) {
	for _, match := range c.specs {
		if !hasSubdomain(c.kind, c.Object, match.Spec) || hostsContainerIn(match.Spec) != nil {
			continue
		}
		running := specAt(c.kind, live, match.Location)
		model, image := hostsContainerIn(running), t.DNS.HostsImage
		switch {
		case running == nil || !hasSubdomain(c.kind, live, running):
			model = t.newHostsContainer(match.Spec, image)
		case model != nil && !c.kind.RunOnce && StampOf(live).Source != c.stamp.Source:
			model = t.newHostsContainer(match.Spec, cmp.Or(image, field.Path("image").Text(model)))
		}
		if model != nil {
			t.mountHostsFile(match.Spec, model)
			c.recordShared()
		}
	}
}

func hasSubdomain(kind kinds.Kind, obj *unstructured.Unstructured, spec map[string]any) bool {
	return field.Path("subdomain").Text(spec) != "" || kind.Subdomain != "" && kind.Subdomain.Text(obj.Object) != ""
}

// specAt returns nil if there is no such object or PodSpec.
func specAt(kind kinds.Kind, obj *unstructured.Unstructured, location string) map[string]any {
	if obj == nil {
		return nil
	}
	specs, _ := podspec.Find(obj.Object, kind.PodSpecs)
	if i := slices.IndexFunc(specs, func(m podspec.Match) bool { return m.Location == location }); i >= 0 {
		return specs[i].Spec
	}
	return nil
}

func hostsContainerIn(spec map[string]any) map[string]any {
	return named(field.Path("initContainers").Maps(spec), hostsName)
}

// newHostsContainer returns the image and the resources of that container, or nil if it is of no use in a PodSpec or could not run there.
func (t *Translator) newHostsContainer(spec map[string]any, image string) map[string]any {
	containers := field.Path("containers").Maps(spec)
	usesNameServer := t.DNS.Address != "" && nameServerIn(spec) == t.DNS.Address
	onWindows := field.Path("os.name").Text(spec) == string(corev1.Windows) || pairsAt(nodeSelector, spec)[corev1.LabelOSStable] == string(corev1.Windows)
	if image == "" || !usesNameServer || spec["hostNetwork"] == true || onWindows || len(containers) == 0 || tooSmall(spec) || tooSmall(containers[0]) {
		return nil
	}
	return map[string]any{"image": image, "resources": hostsResources(containers[0])}
}

// tooSmall reports whether a container or a PodSpec has a limit below hostsMemory.
func tooSmall(holder map[string]any) bool {
	var sized struct {
		Resources corev1.ResourceRequirements `json:"resources"`
	}
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(holder, &sized) // The cluster refuses a size that cannot be read.
	limit := sized.Resources.Limits.Memory()
	return !limit.IsZero() && limit.Cmp(hostsMemory) < 0
}

// hostsResources are the first container's. They add nothing to the Pod's, keep its class of service, and meet its LimitRange.
func hostsResources(first map[string]any) map[string]any {
	resources := map[string]any{}
	for _, bound := range []string{"requests", "limits"} {
		for _, name := range []string{"cpu", "memory"} {
			if amount := field.Path("resources." + bound + "." + name).Get(first); amount != nil {
				_ = unstructured.SetNestedField(resources, amount, bound, name) // These maps are ours.
			}
		}
	}
	return resources
}

// mountHostsFile takes the image and the resources of its container from a model.
func (t *Translator) mountHostsFile(spec, model map[string]any) {
	const folder, file, target = "/hosts", "hosts", "/etc/hosts"
	containers := field.Path("containers").Maps(spec)
	for _, container := range slices.Concat(field.Path("initContainers").Maps(spec), containers) {
		mounts, _ := container["volumeMounts"].([]any)
		if !slices.Contains(field.Path("volumeMounts[*].mountPath").Values(container), any(target)) {
			container["volumeMounts"] = append(mounts, map[string]any{"name": hostsName, "mountPath": target, "subPath": file})
		}
	}
	security := map[string]any{"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": map[string]any{"drop": []any{"ALL"}}}
	for _, key := range []string{"runAsUser", "runAsGroup", "runAsNonRoot", "seccompProfile"} {
		if value := pairsAt("securityContext", containers[0])[key]; value != nil {
			security[key] = runtime.DeepCopyJSONValue(value)
		}
	}
	writer := map[string]any{
		"name": hostsName, "image": model["image"], "imagePullPolicy": string(corev1.PullIfNotPresent), "args": []any{"hosts", t.Origin, path.Join(folder, file)},
		"securityContext": security, "volumeMounts": []any{map[string]any{"name": hostsName, "mountPath": folder}},
	}
	if resources := pairsAt("resources", model); len(resources) > 0 {
		writer["resources"] = runtime.DeepCopyJSON(resources)
	}
	others, _ := spec["initContainers"].([]any)
	volumes, _ := spec["volumes"].([]any)
	// An emptyDir on disk would keep the Cluster Autoscaler from removing the node.
	spec["volumes"] = append(volumes, map[string]any{"name": hostsName, "emptyDir": map[string]any{"medium": string(corev1.StorageMediumMemory)}})
	spec["initContainers"] = append([]any{writer}, others...)
}

// hideHostsContainer takes that container out of a list in a PodSpec or in a Pod's status.
func hideHostsContainer(holder map[string]any, list string) {
	items, _ := holder[list].([]any)
	if !slices.ContainsFunc(items, func(item any) bool { return nameOf(item) == hostsName }) {
		return
	}
	items = slices.DeleteFunc(items, func(item any) bool { return nameOf(item) == hostsName })
	if holder[list] = items; len(items) == 0 {
		delete(holder, list)
	}
}
