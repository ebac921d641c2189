package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
)

const firstNodePort = ".spec.ports[0].nodePort"

func TestValuesThatTheClusterAllocates(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=services,pods,persistentvolumeclaims")
	runScenarios(t, env, map[string]func(scenario){
		"a chosen port and None are kept":        chosenValuesAreKept,
		"a chosen address is kept or refused":    chosenAddressIsKeptOrRefused,
		"an update may lose the record":          updateLosesTheRecord,
		"a claim binds the volume that it names": claimBindsItsVolume,
		"but not one that is reserved":           reservedVolumeStaysUnbound,
		"a port is allocated once":               portIsAllocatedOnce,
		"an unchanged Service applies again":     unchangedServiceAppliesAgain,
		"a new copy gets values of its own":      newCopyGetsItsOwnValues,
		"a bound claim takes edits":              boundClaimTakesEdits,
		"a named node becomes an affinity":       namedNodeBecomesAnAffinity,
	})
}

func serviceWithSpec(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {%s}}`, name, spec)
}

// awaitShown waits until an original has its copy's values at some paths, and returns the checks for them.
func (s scenario) awaitShown(ref string, paths ...string) []harness.Check {
	s.Helper()
	copied := s.down().Await(ref)
	var checks []harness.Check
	for _, path := range paths {
		if copied.Field(path) == "" {
			s.Fatalf("the copy has no %s:\n%s", path, copied)
		}
		checks = append(checks, harness.Field(path, copied.Field(path)))
	}
	s.up.Await(ref, checks...)
	return checks
}

func chosenValuesAreKept(s scenario) {
	// The cluster allocates from the low end of the range last, so no other test has this port.
	s.up.Apply(serviceWithSpec("fixed", `type: NodePort, ports: [{port: 80, nodePort: 30017}]`))
	s.up.Apply(serviceWithSpec("headless", `clusterIP: None, ports: [{port: 80}]`))
	s.down().Await("service/fixed", harness.Field(firstNodePort, "30017"))
	s.down().Await("service/headless", harness.Field(".spec.clusterIP", "None"))
	s.awaitShown("service/fixed", ".spec.clusterIP", firstNodePort)
	s.awaitShown("service/headless", ".spec.clusterIP")

	s.up.Apply(serviceWithSpec("fixed", `type: NodePort, ports: [{port: 80, nodePort: 30018}]`))
	s.down().Await("service/fixed", harness.Field(firstNodePort, "30018"))
	s.up.Delete("service/fixed")
	s.down().AwaitGone("service/fixed")
}

func chosenAddressIsKeptOrRefused(s scenario) {
	// The cluster allocates from the low end of the range last, so no other test has this address.
	s.up.Apply(serviceWithSpec("fixed", `clusterIP: 10.96.0.77, ports: [{port: 80}]`))
	s.down().Await("service/fixed", harness.Field(".spec.clusterIP", "10.96.0.77"))
	s.up.Delete("service/fixed")
	s.down().AwaitGone("service/fixed")

	s.up.Apply(serviceWithSpec("foreign", `clusterIP: 192.0.2.7, ports: [{port: 80}]`))
	s.up.AwaitWarning("service/foreign", "failed to allocate IP 192.0.2.7")
	s.down().ExpectAbsent("service/foreign")
}

// Many controllers keep a Service's address when they update it, and replace its annotations.
func updateLosesTheRecord(s scenario) {
	const record = `.metadata.annotations.kcp-syncer\.dev/allocated`
	s.up.Apply(serviceWithSpec("web", `ports: [{port: 80}]`))
	s.awaitShown("service/web", ".spec.clusterIP")
	s.up.Patch("service/web", `{metadata: {annotations: null}}`)
	s.up.Await("service/web", harness.Contains(record, "spec.clusterIP"))
	s.up.Kubectl("label", "service/web", "kcp-syncer.dev/target=")
	s.up.Await("service/web", harness.Field(".spec.clusterIP", ""))
}

func claimBindsItsVolume(s scenario) {
	const class = "storageClassName: named-volumes, accessModes: [ReadWriteOnce]"
	for name, size := range map[string]string{"named-small": "1Gi", "named-large": "5Gi", "named-restored": "5Gi"} {
		s.env.Down.Apply(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: %s},
  spec: {%s, capacity: {storage: %s}, csi: {driver: disks.example.com, volumeHandle: %[1]s}}}`, name, class, size))
		s.env.Down.Await("pv/"+name, harness.Field(".status.phase", "Available"))
	}
	claim := func(name, metadata, volume string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %s, %s},
  spec: {%s, volumeName: %s, resources: {requests: {storage: 1Gi}}}}`, name, metadata, class, volume)
	}
	s.up.Apply(claim("data", "", "named-large"))
	s.up.Apply(claim("exported", `annotations: {kcp-syncer.dev/allocated: '{"spec.volumeName":["named-restored"]}'}`, "named-restored"))
	for name, volume := range map[string]string{"data": "named-large", "exported": "named-restored"} {
		s.up.Await("pvc/"+name, harness.Field(".status.phase", "Bound"))
		s.down().Expect("pvc/"+name, harness.Field(".spec.volumeName", volume))
	}
}

func portIsAllocatedOnce(s scenario) {
	const httpPort = `.spec.ports[?(@.name=="http")].nodePort`
	s.up.Apply(serviceWithSpec("web", `type: NodePort, ports: [{name: http, port: 80}]`))
	allocated := s.awaitShown("service/web", ".spec.clusterIP", httpPort)

	s.up.Apply(serviceWithSpec("web", `type: NodePort, ports: [{name: admin, port: 81}, {name: http, port: 80, targetPort: 8080}]`))
	s.down().Await("service/web", append(allocated, harness.Field(`.spec.ports[?(@.name=="http")].targetPort`, "8080"))...)
	s.awaitShown("service/web", httpPort, `.spec.ports[?(@.name=="admin")].nodePort`)

	s.up.Apply(serviceWithSpec("web", `type: ClusterIP, ports: [{name: http, port: 80}]`))
	for _, side := range []*harness.Side{s.down(), s.up} {
		side.Await("service/web", harness.Field(".spec.type", "ClusterIP"), harness.Field(httpPort, ""), allocated[0])
	}
}

func unchangedServiceAppliesAgain(s scenario) {
	for name, mode := range map[string]string{"server": "--server-side=true", "client": "--server-side=false"} {
		ref := "service/" + name
		file := s.env.File("service.yaml", "---\n"+serviceWithSpec(name, `type: NodePort, ports: [{port: 80}]`))
		s.up.Kubectl("apply", mode, "-f", file)
		allocated := s.awaitShown(ref, ".spec.clusterIP", firstNodePort)

		s.up.Kubectl("apply", mode, "-f", file)
		s.up.Kubectl("label", ref, "applied=twice")
		allocated = append(allocated, harness.Field(".metadata.labels.applied", "twice"))
		s.down().Await(ref, allocated...)
		s.up.Await(ref, allocated...)
	}
}

func newCopyGetsItsOwnValues(s scenario) {
	s.up.Apply(serviceWithSpec("web", `type: NodePort, ports: [{port: 80}]`))
	s.awaitShown("service/web", ".spec.clusterIP", firstNodePort)
	down := s.down()
	first := down.Get("service/web")

	down.Delete("service/web")
	second := down.Await("service/web", harness.Replaces(first))
	s.awaitShown("service/web", ".spec.clusterIP", firstNodePort)
	owned := second.Field(`.metadata.managedFields[?(@.manager=="kcp-syncer")].fieldsV1.f:spec`)
	harness.Includes(s.T, "what the agent applied", owned, "f:ports")
	for _, path := range []string{"f:clusterIP", "f:ports.*.f:nodePort"} {
		down.Expect("service/web", harness.Field(`.metadata.managedFields[?(@.manager=="kcp-syncer")].fieldsV1.f:spec.`+path, ""))
	}

	s.up.Kubectl("label", "service/web", "kcp-syncer.dev/target=")
	down.AwaitGone("service/web")
	s.up.Await("service/web", harness.Field(".spec.clusterIP", ""), harness.Field(firstNodePort, ""))
}

func boundClaimTakesEdits(s scenario) {
	s.up.Apply(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	down := s.down()
	created := down.Await("pvc/data", harness.Field(".spec.volumeName", ""))
	down.Patch("pvc/data", `{spec: {volumeName: volume-1}}`)
	bound := harness.Field(".spec.volumeName", "volume-1")
	s.up.Await("pvc/data", bound)

	s.up.Kubectl("label", "pvc/data", "tier=gold")
	down.Await("pvc/data", harness.Field(".metadata.labels.tier", "gold"), bound, stillIs(created))
	s.up.Expect("pvc/data", bound)
}

func namedNodeBecomesAnAffinity(s scenario) {
	s.up.Apply(`{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {nodeName: node-1, containers: [{name: app, image: a}]}}`)
	down := s.down()
	created := down.Await("pod/web", harness.Field(".spec.nodeName", ""),
		harness.Field(".spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[*].matchFields[*].values[*]", "node-1"))
	down.Kubectl("create", "-f", s.env.File("binding.yaml",
		"---\n{apiVersion: v1, kind: Binding, metadata: {name: web}, target: {kind: Node, name: node-1}}"))
	s.up.Await("pod/web", harness.Field(".spec.nodeName", "node-1"))

	s.up.Kubectl("label", "pod/web", "tier=gold")
	down.Await("pod/web", harness.Field(".metadata.labels.tier", "gold"), harness.Field(".spec.nodeName", "node-1"), stillIs(created))
}

func reservedVolumeStaysUnbound(s scenario) {
	s.env.Down.Apply(`{apiVersion: v1, kind: PersistentVolume, metadata: {name: reserved}, spec: {claimRef: {namespace: default, name: audit},
  accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, csi: {driver: disks.example.com, volumeHandle: reserved}}}`)
	s.env.Down.Await("pv/reserved", harness.Field(".status.phase", "Available"))
	s.up.Apply(strings.Replace(claimNamed("data"), "spec: {", "spec: {volumeName: reserved, ", 1))
	s.down().AwaitWarning("pvc/data", "already bound to a different claim")
	s.up.Await("pvc/data", harness.Field(".status.phase", "Pending"))
}
