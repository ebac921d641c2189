package node

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// traefik takes its image. It gives each Ingress the address of its own Service, as it does when its chart installs it.
const traefik = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: traefik}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: traefik}
rules:
- {apiGroups: [""], resources: [configmaps, namespaces, nodes, secrets, services], verbs: [get, list, watch]}
- {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses, ingressclasses], verbs: [get, list, watch]}
- {apiGroups: [networking.k8s.io], resources: [ingresses/status], verbs: [update]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: traefik},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: traefik}, subjects: [{kind: ServiceAccount, name: traefik, namespace: traefik}]}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: own-traefik}, spec: {controller: traefik.io/ingress-controller}}
---
{apiVersion: v1, kind: Service, metadata: {name: traefik}, spec: {type: LoadBalancer, selector: {app: traefik}, ports: [{port: 80, targetPort: 8000}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: traefik, labels: {app: traefik}}
spec:
  serviceAccountName: traefik
  terminationGracePeriodSeconds: 1
  containers:
  - name: traefik
    image: %s
    args:
    - --global.checkNewVersion=false
    - --entryPoints.web.address=:8000
    - --providers.kubernetesIngress.ingressEndpoint.publishedService=traefik/traefik`

// The Service has no targetPort, and the Pod's EndpointSlice is a mirror.
const storefront = `
{apiVersion: v1, kind: Pod, metadata: {name: front, labels: {app: front}}, spec: {terminationGracePeriodSeconds: 1, containers: [
  {name: app, image: "` + lab.BusyboxImage + `", command: [sh, -c, "echo welcome >/tmp/index.html; httpd -f -p 8080 -h /tmp"]}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {selector: {app: front}, ports: [{port: 8080}]}}`

// ownIngress takes a name and a host.
const ownIngress = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, spec: {ingressClassName: own-traefik,
  rules: [{host: %s, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: front, port: {number: 8080}}}}]}}]}}`

func traefikServesAnIngress(t *testing.T, env *harness.Env, user *harness.Side, image string) {
	env.Place("traefik")
	env.Place("store")
	edge, store := user.In("traefik"), user.In("store")
	edge.Apply(fmt.Sprintf(traefik, image))
	store.Apply(storefront)
	logOnFailure(t, env.Mapped("traefik"), "pod/traefik")

	// The lab has no load balancer, so the test gives the address.
	balance := func(address string) harness.Check {
		env.Mapped("traefik").SetStatus("service/traefik", `loadBalancer: {ingress: [{ip: `+address+`}]}`)
		return harness.Field(".status.loadBalancer.ingress[*].ip", address)
	}
	proxy := env.Mapped("traefik").Await("service/traefik").Field(".spec.clusterIP")
	route := func(name, host string) {
		store.Apply(fmt.Sprintf(ownIngress, name, host))
		env.Mapped("store").Await("ingress/"+name, harness.Field(".spec.rules[0].host", host))
		store.AwaitOutput("welcome", "exec", "front", "--", "timeout", "5", "wget", "-qO-", "--header=Host: "+host, "http://"+proxy)
	}

	published := balance("192.0.2.10")
	route("front", "front.traefik.example")
	store.Await("ingress/front", published)

	t.Log("the status outlasts an edit, and then nothing writes the Ingress")
	route("front", "www.traefik.example")
	env.AwaitIdle()
	resting := store.Expect("ingress/front", published)
	route("later", "later.traefik.example")
	store.Await("ingress/later", published)
	env.AwaitIdle()
	store.Expect("ingress/front", harness.Field(".metadata.resourceVersion", resting.GetResourceVersion()))

	store.Await("ingress/front", balance("192.0.2.11"))
}
