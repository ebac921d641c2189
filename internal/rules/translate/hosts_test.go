package translate

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// withHostsFile translates as an agent does whose name server has that image.
func withHostsFile(t *testing.T, image string, original, live *unstructured.Unstructured) *Copy {
	tr := *translator
	tr.DNS = nameServer
	tr.DNS.HostsImage = image
	c := tr.mustDown(t, original)
	tr.AddHostsFile(c, live)
	return c
}

func statefulSet(t *testing.T) *unstructured.Unstructured {
	original := sample(t, "statefulset")
	_ = unstructured.SetNestedField(original.Object, "web", "spec", "serviceName")
	return original
}

func TestGoldenCopyWithAHostsFile(t *testing.T) {
	compareGolden(t, "statefulset-installed", withHostsFile(t, "syncer:1", statefulSet(t), nil))
}

func TestOnlyPodsWithASubdomainGetAHostsFile(t *testing.T) {
	const app = `containers: [{name: app}]`
	for spec, want := range map[string]bool{
		app:                     false,
		`subdomain: db, ` + app: true,
		`subdomain: db, dnsPolicy: Default, ` + app:                                    false,
		`subdomain: db, hostNetwork: true, dnsPolicy: ClusterFirstWithHostNet, ` + app: false,
		`subdomain: db, os: {name: windows}, ` + app:                                   false,
		`subdomain: db, containers: [{name: app, resources: {limits: {memory: 8Mi}}}]`: false,
		`subdomain: db, containers: [{name: app, resources: {limits: {memory: 1Gi}}}]`: true,
	} {
		c := withHostsFile(t, "syncer:1", parse(t, `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: shop}, spec: {`+spec+`}}`), nil)
		if got := hostsContainerIn(c.specs[0].Spec) != nil; got != want {
			t.Errorf("with {%s}, whether it gets one is %t", spec, got)
		}
	}
}

func TestACopyStaysWithOrWithoutAHostsFile(t *testing.T) {
	const images = field.Path("spec.template.spec.initContainers[*].image")
	original, edited := statefulSet(t), statefulSet(t)
	_ = unstructured.SetNestedField(edited.Object, "later", "spec", "template", "metadata", "annotations", "edit")
	for earlier, want := range map[string]string{"": "", "syncer:1": "syncer:2"} {
		live := withHostsFile(t, earlier, original, nil).Object
		for _, image := range []string{"", "syncer:2"} {
			if diff := cmp.Diff(live.Object, withHostsFile(t, image, original, live).Object.Object); diff != "" {
				t.Errorf("from the image %q to %q, the copy changes:\n%s", earlier, image, diff)
			}
		}
		if got := images.Text(withHostsFile(t, "syncer:2", edited, live).Object.Object); got != want {
			t.Errorf("after %q, a new template gets the image %q", earlier, got)
		}
	}
}

func TestUpstreamDoesNotSeeTheHostsFile(t *testing.T) {
	original := parse(t, `{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: shop}, spec: {subdomain: db, containers: [{name: app}]}}`)
	pod := withHostsFile(t, "syncer:1", original, nil).Object
	pod.Object["status"] = parse(t, `{phase: Pending, initContainerStatuses: [{name: `+hostsName+`}]}`).Object
	kind := kindOf(t, original)
	mirror := translator.Mirror(kind, pod, "shop", &Parent{Kind: kind, Object: original}, nil, nil).Object
	for _, shown := range []any{mirror.Object["spec"], MirrorStatus(mirror, pod), Status(original, pod, false)} {
		if mentions(shown, hostsName) {
			t.Errorf("upstream shows %v", shown)
		}
	}
}
