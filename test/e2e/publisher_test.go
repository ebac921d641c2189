package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// publishing drives the publisher without the loop, so that a test knows when a pass is over and what it wrote.
type publishing struct {
	t        *testing.T
	env      *harness.Env
	upstream lab.Access
	narrow   bool
	writes   int
}

func newPublishing(t *testing.T) *publishing {
	env := harness.New(t)
	return &publishing{t: t, env: env, upstream: env.Up.Access}
}

func (p *publishing) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// start returns what an agent that has just started would have.
func (p *publishing) start() (*catalog.Catalog, *publisher.Publisher) {
	down, up := p.env.Down.Config(), p.upstream.Config()
	p.writes = 0
	up.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				p.writes++
			}
			return next.RoundTrip(r)
		})
	})
	downClient, err := rest.HTTPClientFor(down)
	p.check(err)
	apis, err := catalog.Discover(p.t.Context(), down, downClient)
	p.check(err)
	cluster, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(down))
	p.check(err)
	upstream, err := rest.UnversionedRESTClientFor(dynamic.ConfigFor(up))
	p.check(err)
	return apis, publisher.New(publisher.NewSource(cluster), upstream, p.narrow)
}

func (p *publishing) tryEnsure(name string) (publisher.Served, error) {
	apis, fresh := p.start()
	a, err := apis.Resolve(name)
	if err != nil {
		return publisher.Served{}, err
	}
	return fresh.Ensure(p.t.Context(), a)
}

func (p *publishing) ensure(name string, writes int) publisher.Served {
	p.t.Helper()
	served, err := p.tryEnsure(name)
	p.check(err)
	harness.Equal(p.t, "the number of writes for "+name, p.writes, writes)
	return served
}

func (p *publishing) installInCluster(crd, resource string) {
	p.env.Down.Apply(crd)
	p.env.Down.AwaitServed(resource)
}

// partsCRD defines the resource "parts" in a group of the test's own, with one field in its spec.
func partsCRD(group, version, field string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: parts.%[1]s, annotations: {kcp-syncer.dev/pod-spec-paths: spec.%[3]s}},
  spec: {group: %[1]s, scope: Namespaced, names: {plural: parts, kind: Part},
    versions: [{name: %[2]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
      spec: {type: object, required: [%[3]s], properties: {%[3]s: {type: string}}}}}}}]}}`, group, version, field)
}

func TestPublishedListsLoseNothing(t *testing.T) {
	p := newPublishing(t)
	up := p.env.Up
	harness.Equal(t, "whether patches are refused", p.ensure("deploy", 1).ServerSideApplyOnly, true)
	p.ensure("svc", 1)
	up.AwaitServed("deployments.apps", "services")

	up.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [
  {name: app, image: "web:1", resources: {limits: {cpu: 0.5}}, env: [{name: A, value: "1"}, {name: A, value: "2"}]},
  {name: proxy, image: "proxy:1", env: [{name: B, value: "1"}]}]}}}}`)
	up.Apply(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {a: x1, b: x1}, ports: [{port: 80}, {port: 81}]}}`)
	for _, edit := range []struct{ command, ref, path, before string }{
		{"set image deployment/web app=web:2", "deployment/web", "..image", "web:1 proxy:1"},
		{"set env deployment/web -c proxy C=2", "deployment/web", "..containers[1].env[*].name", "B"},
		{`patch service/web -p {"spec":{"ports":[{"port":81,"name":"b"}]}}`, "service/web", ".spec.ports[*].port", "80 81"},
	} {
		_, err := up.TryKubectl(strings.Fields(edit.command)...)
		harness.Refused(t, edit.command, err, "unable to find api field")
		up.Expect(edit.ref, harness.Field(edit.path, edit.before))
	}
	up.Kubectl("patch", "service/web", "-p", `{"spec":{"selector":{"b":"x2"}}}`)
	up.Expect("service/web", harness.Field(".spec.selector.a", "x1"), harness.Field(".spec.selector.b", "x2"))
	p.ensure("svc", 0)
}

func TestPublishedCRDOnlyWidens(t *testing.T) {
	const group, resource = "widens.example.com", "parts.widens.example.com"
	p := newPublishing(t)
	for _, step := range []struct {
		field  string
		writes int
	}{{"older", 1}, {"newer", 1}, {"older", 0}} {
		p.installInCluster(partsCRD(group, "v1", step.field), resource)
		harness.Equal(t, "the paths", strings.Join(p.ensure(resource, step.writes).PathAnnotations, " "), "spec."+step.field)
	}
	p.env.Up.Expect("crd/"+resource, harness.Field("..spec.properties.*.type", "string string"), harness.Field("..spec.required", ""))
}

func TestPublisherLeavesOthersAlone(t *testing.T) {
	const group, resource = "foreign.example.com", "parts.foreign.example.com"
	p := newPublishing(t)
	p.ensure("configmaps", 0)

	p.installInCluster(partsCRD(group, "v1", "ours"), resource)
	p.env.Up.Apply(partsCRD(group, "v1", "theirs"))
	p.env.Up.AwaitServed(resource)
	harness.Equal(t, "the paths", strings.Join(p.ensure(resource, 0).PathAnnotations, " "), "spec.ours spec.theirs")

	p.env.Up.Apply(`{apiVersion: ` + group + `/v1, kind: Part, metadata: {name: held, finalizers: [example.com/hold]}}`)
	p.env.Up.Delete("crd/" + resource)
	if _, err := p.tryEnsure(resource); !errors.Is(err, publisher.ErrDeleting) {
		t.Errorf("while the CRD is being deleted, got %v", err)
	}
}

func TestPublisherNeedsAVersionInCommon(t *testing.T) {
	const group, resource = "apart.example.com", "parts.apart.example.com"
	p := newPublishing(t)
	p.installInCluster(partsCRD(group, "v1", "ours"), resource)
	p.env.Up.Apply(partsCRD(group, "v2", "theirs"))
	p.env.Up.AwaitServed(resource)
	_, err := p.tryEnsure(resource)
	harness.Refused(t, "a resource with no version in common", err, "as [v2] and the cluster as [v1]")
}

func TestPublisherWithNarrowRights(t *testing.T) {
	p := newPublishing(t)
	var own apiextensionsv1.CustomResourceDefinition
	p.check(yaml.Unmarshal([]byte(partsCRD("own.example.com", "v1", "field")), &own))
	_, admin := p.start()
	p.check(admin.Install(t.Context(), &own))
	want := p.ensure("hpa", 1)

	up := p.env.Up
	up.Kubectl("create", "serviceaccount", "reader")
	up.Kubectl("create", "clusterrole", "reader", "--verb=get", "--resource=customresourcedefinitions")
	up.Kubectl("create", "clusterrolebinding", "reader", "--clusterrole=reader", "--serviceaccount=default:reader")
	p.upstream.Token, p.narrow = up.Kubectl("create", "token", "reader"), true
	harness.Eventually(t, "the reader is refused only the write", func() error {
		if _, err := p.tryEnsure("limitranges"); !apierrors.IsForbidden(err) || p.writes != 1 {
			return fmt.Errorf("after %d writes: %w", p.writes, err)
		}
		return nil
	})

	served := p.ensure("hpa.v1.autoscaling", 0)
	harness.Equal(t, "the version", served.Version, want.Version)
	harness.Equal(t, "whether patches are refused", served.ServerSideApplyOnly, want.ServerSideApplyOnly)

	own.Spec.Names.ShortNames = []string{"pt"}
	_, reader := p.start()
	p.check(reader.Install(t.Context(), &own))
}
