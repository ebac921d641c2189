package e2e

import (
	"fmt"
	"strings"

	"github.com/kcp-syncer/syncer/test/harness"
)

// An ownKind is a custom resource. Tests share the cluster, so each needs a name of its own.
type ownKind struct{ kind, group string }

const (
	openSchema     = `{type: object, x-kubernetes-preserve-unknown-fields: true}`
	withStatus     = `subresources: {status: {}}`
	ownPod         = `{containers: [{name: app, image: "app:1"}]}`
	credentialPath = ".containers[0].volumeMounts[0].mountPath"
)

func (k ownKind) plural() string         { return strings.ToLower(k.kind) + "s" }
func (k ownKind) resource() string       { return k.plural() + "." + k.group }
func (k ownKind) ref(name string) string { return k.resource() + "/" + name }
func (k ownKind) crdRef() string         { return "crd/" + k.resource() }

// crd returns its definition, given the fields of the spec that follow the names.
func (k ownKind) crd(spec string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s},
  spec: {group: %s, scope: Namespaced, names: {plural: %s, kind: %s}, %s}}`, k.resource(), k.group, k.plural(), k.kind, spec)
}

// install defines it with the one version v1.
func (k ownKind) install(side *harness.Side, schema string, settings ...string) {
	k.installAs(side, fmt.Sprintf(`versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: %s}, %s}]`,
		schema, strings.Join(settings, ", ")))
}

func (k ownKind) installAs(side *harness.Side, spec string) {
	side.Apply(k.crd(spec))
	side.AwaitServed(k.resource())
}

func (k ownKind) setPaths(side *harness.Side, paths string) {
	side.Kubectl("annotate", "--overwrite", k.crdRef(), "kcp-syncer.dev/pod-spec-paths="+paths)
}

func (k ownKind) object(name, spec string) string {
	return fmt.Sprintf(`{apiVersion: %s/v1, kind: %s, metadata: {name: %s}, spec: %s}`, k.group, k.kind, name, spec)
}

// openVersion returns a version that takes any object.
func openVersion(name string, storage bool) string {
	return fmt.Sprintf(`{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: %s}}`, name, storage, openSchema)
}

func hasCredentials(podSpec string) harness.Check {
	return harness.Field(podSpec+credentialPath, harness.CredentialsDir)
}

func isUntouchedPod(podSpec string) harness.Check {
	return harness.Field(podSpec, `{"containers":[{"image":"app:1","name":"app"}]}`)
}
