package translate

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
)

// withHostsFile translates as an agent does whose name server has that image.
func withHostsFile(t *testing.T, image string, original, live *unstructured.Unstructured) *Copy {
	return withHostsFileAfter(t, image, Past{Original: original, Copy: live})
}

func withHostsFileAfter(t *testing.T, image string, past Past) *Copy {
	tr := *translator
	tr.DNS = nameServer
	tr.DNS.HostsImage = image
	c := tr.mustDown(t, past.Original)
	tr.AddHostsFile(c, past)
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

func TestANewCopyKeepsItsPodsNames(t *testing.T) {
	const retained, recorded = api.AnnotationRetained + ": east", api.AnnotationHostsFile + ": 'true'"
	for name, c := range map[string]struct{ annotations, status, survivor, want string }{
		"a new set":                    {want: "syncer:2"},
		"stopped, from before":         {annotations: retained},
		"stopped":                      {annotations: retained + ", " + recorded, want: "syncer:2"},
		"its copy lost, from before":   {status: "observedGeneration: 1"},
		"its copy lost":                {status: "observedGeneration: 1", annotations: recorded, want: "syncer:2"},
		"a Pod left over, from before": {survivor: `{spec: {}}`},
		"a Pod left over":              {survivor: `{spec: {initContainers: [{name: ` + hostsName + `, image: "syncer:1"}]}}`, want: "syncer:1"},
	} {
		past, given := Past{Original: statefulSet(t)}, parse(t, `{metadata: {annotations: {`+c.annotations+`}}, status: {`+c.status+`}}`)
		past.Original.SetAnnotations(given.GetAnnotations())
		past.Original.Object["status"] = given.Object["status"]
		if c.survivor != "" {
			past.Survivor = parse(t, c.survivor)
		}
		copied := withHostsFileAfter(t, "syncer:2", past).Object
		if got := field.Path("spec.template.spec.initContainers[*].image").Text(copied.Object); got != c.want || (annotation(copied, api.AnnotationHostsFile) == "") != (got == "") {
			t.Errorf("%s: the image is %q, want %q; the annotations are %v", name, got, c.want, copied.GetAnnotations())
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
