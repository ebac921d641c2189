package defaults

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// pod adds the defaults that a Pod has beyond those of a template.
func pod(p, old *corev1.Pod) {
	if old != nil {
		keepContainers(containersOf(&p.Spec), containersOf(&old.Spec))
	}
	p.Spec.ServiceAccountName = cmp.Or(p.Spec.ServiceAccountName, p.Spec.DeprecatedServiceAccount, "default")
	podSpec(&p.Spec)
	fillPointer(&p.Spec.EnableServiceLinks, corev1.DefaultEnableServiceLinks)
	for _, c := range containersOf(&p.Spec) {
		fillResources(&c.Resources.Requests, c.Resources.Limits)
		for i := range c.Ports {
			if p.Spec.HostNetwork {
				fill(&c.Ports[i].HostPort, c.Ports[i].ContainerPort)
			}
		}
	}
}

// keepContainers gives a Pod's containers what they got at its creation, which cannot change. A server-side apply drops those
// values, because kcp replaces the whole list of containers.
func keepContainers(containers, old []*corev1.Container) {
	for _, c := range containers {
		if i := slices.IndexFunc(old, func(o *corev1.Container) bool { return o.Name == c.Name }); i >= 0 {
			fill(&c.ImagePullPolicy, old[i].ImagePullPolicy)
			fillResources(&c.Resources.Limits, old[i].Resources.Limits)
			fillResources(&c.Resources.Requests, old[i].Resources.Requests)
		}
	}
}

func podTemplate(t *corev1.PodTemplate) { podSpec(&t.Template.Spec) }

func podSpec(spec *corev1.PodSpec) {
	fill(&spec.DNSPolicy, corev1.DNSClusterFirst)
	fill(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	fill(&spec.SchedulerName, corev1.DefaultSchedulerName)
	fillPointer(&spec.SecurityContext, corev1.PodSecurityContext{})
	fillPointer(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	fill(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	roundUp(spec.Overhead)
	if spec.Resources != nil {
		roundUp(spec.Resources.Limits, spec.Resources.Requests)
	}
	for _, c := range containersOf(spec) {
		container(c)
	}
	for i := range spec.Volumes {
		volume(&spec.Volumes[i].VolumeSource)
	}
}

func containersOf(spec *corev1.PodSpec) (all []*corev1.Container) {
	for _, list := range [][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	return all
}

func container(c *corev1.Container) {
	fill(&c.ImagePullPolicy, pullPolicy(c.Image))
	fill(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	fill(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	roundUp(c.Resources.Limits, c.Resources.Requests)
	for i := range c.Ports {
		fill(&c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, variable := range c.Env {
		if from := variable.ValueFrom; from != nil {
			fieldReference(from.FieldRef)
			if from.FileKeyRef != nil {
				fillPointer(&from.FileKeyRef.Optional, false)
			}
		}
	}
	for _, p := range []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		probe(p)
	}
	if c.Lifecycle == nil {
		return
	}
	for _, handler := range []*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
		if handler != nil {
			httpGet(handler.HTTPGet)
		}
	}
}

// pullPolicy is Always for the tag latest, which an image with neither a tag nor a digest stands for.
func pullPolicy(image string) corev1.PullPolicy {
	name, _, hasDigest := strings.Cut(image, "@")
	if _, tag, hasTag := strings.Cut(path.Base(name), ":"); tag == "latest" || image != "" && !hasTag && !hasDigest {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func probe(p *corev1.Probe) {
	if p == nil {
		return
	}
	fill(&p.TimeoutSeconds, 1)
	fill(&p.PeriodSeconds, 10)
	fill(&p.SuccessThreshold, 1)
	fill(&p.FailureThreshold, 3)
	httpGet(p.HTTPGet)
	if p.GRPC != nil {
		fillPointer(&p.GRPC.Service, "")
	}
}

func httpGet(action *corev1.HTTPGetAction) {
	if action != nil {
		fill(&action.Path, "/")
		fill(&action.Scheme, corev1.URISchemeHTTP)
	}
}

func fieldReference(ref *corev1.ObjectFieldSelector) {
	if ref != nil {
		fill(&ref.APIVersion, "v1")
	}
}
