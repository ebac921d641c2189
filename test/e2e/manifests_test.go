package e2e

import "fmt"

// podTemplate is the path of a Deployment's PodSpec.
const podTemplate = ".spec.template.spec"

// deployment returns a Deployment with one container, "app", that runs an image.
func deployment(name, image string) string {
	return deploymentWith(name, fmt.Sprintf(`{containers: [{name: app, image: %q}]}`, image))
}

// deploymentWith returns a Deployment around a PodSpec, which must be in YAML's flow style.
func deploymentWith(name, podSpec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]q}, spec: {
  selector: {matchLabels: {app: %[1]q}},
  template: {metadata: {labels: {app: %[1]q}}, spec: %[2]s}}}`, name, podSpec)
}
