package e2e

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const jobUIDLabel = `.batch\.kubernetes\.io/controller-uid`

func hasJobLabels(labels string, job harness.Object) []harness.Check {
	uid := string(job.GetUID())
	return []harness.Check{
		harness.Field(labels+jobUIDLabel, uid), harness.Field(labels+".controller-uid", uid),
		harness.Field(labels+`.batch\.kubernetes\.io/job-name`, job.GetName()), harness.Field(labels+".job-name", job.GetName()),
	}
}

// awaitOwnUID waits until a Job that was made without labels names its own UID wherever a cluster would.
func awaitOwnUID(side *harness.Side, ref string) harness.Object {
	job := side.Await(ref)
	side.Await(ref, hasJobLabels(".spec.template.metadata.labels", job)...)
	return side.Await(ref, append(hasJobLabels(".metadata.labels", job), harness.Field(".spec.selector.matchLabels.*", string(job.GetUID())))...)
}

// addJobPod does what the Job controller would.
func addJobPod(down *harness.Side, job, name string) {
	owner := down.Get(job)
	down.Apply(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {name: %s, labels: %s, ownerReferences: %s}, spec: %s}`,
		name, owner.Field(".spec.template.metadata.labels"), controlledBy(owner), owner.Field(".spec.template.spec")))
}

func TestUpstreamsUIDsAgree(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=jobs,cronjobs,services", "--mirror=pods,jobs,endpointslices", "--show=", "--serve-only=")
	runScenarios(t, env, map[string]func(scenario){
		"a Job and its Pods":     jobAndPodsAgree,
		"a CronJob and its Jobs": cronJobAndJobsAgree,
	})
}

func jobAndPodsAgree(s scenario) {
	const job, pod = "job/once", "pod/once-a"
	manifest := jobAround("once", oneContainer)
	s.up.Apply(manifest + "\n---\n" + serviceWithSpec("web", `selector: {job-name: once}, ports: [{port: 80}]`))
	original, down := awaitOwnUID(s.up, job), s.down()
	copied := down.Await(job, harness.Field(`.metadata.annotations.kcp-syncer\.dev/upstream-generation`, fmt.Sprint(original.GetGeneration())))
	s.up.Apply(manifest)
	s.up.Expect(job, harness.Field(".spec", original.Field(".spec")), harness.Field(".metadata.labels", original.Field(".metadata.labels")))

	addJobPod(down, job, "once-a")
	mirror := s.up.Await(pod, hasJobLabels(".metadata.labels", original)...)
	s.up.Patch(pod, `metadata: {labels: {controller-uid: null, role: first}}`)
	down.Await(pod, harness.Field(".metadata.labels.controller-uid", ""), harness.Field(".metadata.labels"+jobUIDLabel, string(copied.GetUID())))
	s.up.Patch(pod, fmt.Sprintf(`metadata: {labels: {controller-uid: %q}}`, original.GetUID()))
	down.Await(pod, hasJobLabels(".metadata.labels", copied)...)

	down.Apply(fmt.Sprintf(`{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: web-a, ownerReferences: %s}, addressType: IPv4,
  endpoints: [{addresses: [10.244.0.9], targetRef: {kind: Pod, namespace: %s, name: once-a, uid: %q}}]}`,
		controlledBy(down.Await("service/web")), down.Namespace, down.Get(pod).GetUID()))
	s.up.Await("endpointslice/web-a", harness.Field(".endpoints[0].targetRef.uid", string(mirror.GetUID())))

	s.up.Kubectl("delete", job, "--cascade=orphan")
	down.AwaitGone(job)
	down.Patch(pod, `metadata: {labels: {role: last}}`)
	s.up.Await(pod, append(hasJobLabels(".metadata.labels", original), harness.Field(".metadata.labels.role", "last"))...)
}

func cronJobAndJobsAgree(s scenario) {
	const cronJob, job = "cronjob/nightly", "job/nightly-1"
	s.up.Kubectl("create", "cronjob", "nightly", "--image=a", "--schedule=@daily")
	down := s.down()
	owner := down.Await(cronJob)
	down.Apply(fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: nightly-1, ownerReferences: %s}, spec: %s}`,
		controlledBy(owner), owner.Field(".spec.jobTemplate.spec")))
	child := awaitOwnUID(down, job)
	addJobPod(down, job, "nightly-1-a")
	mirror := awaitOwnUID(s.up, job)
	s.up.Await("pod/nightly-1-a", hasJobLabels(".metadata.labels", mirror)...)

	down.SetStatus(cronJob, fmt.Sprintf(`{active: [{apiVersion: batch/v1, kind: Job, namespace: %s, name: nightly-1, uid: %q}]}`, down.Namespace, child.GetUID()))
	s.up.Await(cronJob, harness.Field(".status.active[0].uid", string(mirror.GetUID())), harness.Field(".status.active[0].namespace", s.up.Namespace))
	s.up.Patch(job, `{metadata: {labels: {seen: "yes"}}, spec: {suspend: true}}`)
	down.Await(job, append(hasJobLabels(".metadata.labels", child), harness.Field(".metadata.labels.seen", "yes"), harness.Field(".spec.suspend", "true"))...)
}
