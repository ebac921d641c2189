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
	"github.com/kcp-syncer/syncer/internal/rules/decode"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// hostsName is that of the init container which writes a Pod's /etc/hosts, and of the volume that holds the file.
const hostsName = api.ReservedPrefix + "hosts"

// hostsMemory is the least limit under which that container is sure to start.
var hostsMemory = resource.MustParse("32Mi")

// Past is what tells how an original's Pods have run so far.
type Past struct {
	Original *unstructured.Unstructured
	// Copy is the one that the cluster has. Without one, Survivor is a Pod that an earlier copy has left running. Both may be nil.
	Copy, Survivor *unstructured.Unstructured
}

// AddHostsFile gives the Pods that have a subdomain an /etc/hosts with their full name in the workspace.
//
// Programs store their full name as their identity, so Pods that have had the cluster's name keep that. The stamp does not
// count the file, and a copy gets a newer image only with a new template. So no upgrade restarts a Pod.
func (t *Translator) AddHostsFile(c *Copy, past Past) {
	for _, match := range c.specs {
		if !hasSubdomain(c.kind, c.Object, match.Spec) || hostsContainerIn(match.Spec) != nil {
			continue
		}
		if model := t.hostsModel(c, match, past); model != nil {
			t.mountHostsFile(match.Spec, model)
			c.recordShared()
			if c.kind.Shown == api.AnnotationHostsFile {
				c.annotate(api.AnnotationHostsFile, "true")
			}
		}
	}
}

// hostsModel returns the image and the resources of that container, or nil if a PodSpec is to have none.
func (t *Translator) hostsModel(c *Copy, match podspec.Match, past Past) map[string]any {
	imageOf := field.Path("image").Text
	running := specAt(c.kind, past.Copy, match.Location)
	switch model := hostsContainerIn(running); {
	case past.Survivor != nil:
		return t.newHostsContainer(match.Spec, imageOf(hostsContainerIn(pairsAt("spec", past.Survivor.Object))))
	case past.Copy == nil && ranWithoutHostsFile(c.kind, past.Original):
		return nil
	case running == nil || !hasSubdomain(c.kind, past.Copy, running):
		return t.newHostsContainer(match.Spec, t.DNS.HostsImage)
	case model == nil || c.kind.RunOnce || StampOf(past.Copy).Source == c.stamp.Source || tooSmall(firstContainer(match.Spec)):
		return model
	default:
		return t.newHostsContainer(match.Spec, cmp.Or(t.DNS.HostsImage, imageOf(model)))
	}
}

func ranWithoutHostsFile(kind kinds.Kind, original *unstructured.Unstructured) bool {
	ran := annotation(original, api.AnnotationRetained) != "" || statusOf(original)["observedGeneration"] != nil
	return ran && kind.Shown == api.AnnotationHostsFile && annotation(original, api.AnnotationHostsFile) == ""
}

// firstContainer returns nil if there is none.
func firstContainer(spec map[string]any) map[string]any {
	return append(field.Path("containers").Maps(spec), nil)[0]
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
	first := firstContainer(spec)
	usesNameServer := t.DNS.Address != "" && nameServerIn(spec) == t.DNS.Address
	onWindows := field.Path("os.name").Text(spec) == string(corev1.Windows) || pairsAt(nodeSelector, spec)[corev1.LabelOSStable] == string(corev1.Windows)
	if image == "" || !usesNameServer || spec["hostNetwork"] == true || onWindows || first == nil || tooSmall(spec) || tooSmall(first) {
		return nil
	}
	return map[string]any{"image": image, "resources": hostsResources(first)}
}

// tooSmall reports whether a container or a PodSpec has a limit below hostsMemory.
func tooSmall(holder map[string]any) bool {
	limit, err := decode.Content[resource.Quantity](field.Path("resources.limits.memory").Get(holder))
	return err == nil && !limit.IsZero() && limit.Cmp(hostsMemory) < 0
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
	for _, container := range slices.Concat(field.Path("initContainers").Maps(spec), field.Path("containers").Maps(spec)) {
		mounts, _ := container["volumeMounts"].([]any)
		if !slices.Contains(field.Path("volumeMounts[*].mountPath").Values(container), any(target)) {
			container["volumeMounts"] = append(mounts, map[string]any{"name": hostsName, "mountPath": target, "subPath": file})
		}
	}
	security := map[string]any{"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": map[string]any{"drop": []any{"ALL"}}}
	for _, key := range []string{"runAsUser", "runAsGroup", "runAsNonRoot", "seccompProfile"} {
		if value := pairsAt("securityContext", firstContainer(spec))[key]; value != nil {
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
