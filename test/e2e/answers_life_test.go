package e2e

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kcp-syncer/syncer/test/answers"
	"github.com/kcp-syncer/syncer/test/harness"
)

// pair is a namespace in a workspace and one in a plain cluster, for the objects of one kind.
type pair struct {
	t                  *testing.T
	kind               answers.Kind
	workspace, cluster *harness.Side
	copies             func() *harness.Side
}

func (p pair) prepare() {
	p.cluster.Await("serviceaccount/default")
	p.workspace.Await("serviceaccount/default")
	if p.kind.Beside != "" {
		p.cluster.Apply(p.kind.Beside)
		p.workspace.Apply(p.kind.Beside)
		p.copies().Await("limitrange/limits")
	}
}

// writeStyle is one way to make an object and to change it. previous is the manifest that it wrote last, or empty.
type writeStyle struct {
	name  string
	write func(o remote, previous, manifest []byte) *rest.Request
}

var writeStyles = []writeStyle{
	{"create and update", func(o remote, previous, manifest []byte) *rest.Request {
		if previous == nil {
			return o.collection("POST").Body(manifest)
		} else if !o.kind.Immutable {
			return o.request("PUT").Body(manifest)
		}
		patch := o.check(strategicpatch.CreateTwoWayMergePatch(previous, manifest, o.goType()))
		return o.request("PUT").Body(o.check(strategicpatch.StrategicMergePatch(o.check(o.read().MarshalJSON()), patch, o.goType())))
	}},
	{"client-side apply", func(o remote, previous, manifest []byte) *rest.Request {
		if previous == nil {
			return o.collection("POST").Body(manifest)
		}
		lists, err := strategicpatch.NewPatchMetaFromStruct(o.goType())
		o.check(nil, err)
		return o.patch(types.StrategicMergePatchType, o.check(strategicpatch.CreateThreeWayMergePatch(previous, manifest, o.check(o.read().MarshalJSON()), lists, true)))
	}},
	{"server-side apply", func(o remote, _, manifest []byte) *rest.Request { return o.patch(types.ApplyYAMLPatchType, manifest) }},
}

// live takes one object through its life on both sides.
func (p pair) live(name string, w writeStyle, random *rand.Rand) {
	before, after := p.kind.Bodies(random)
	l := life{t: p.t, about: fmt.Sprintf("%s of %s\nedited to %s", w.name, before, after), workspace: p.remote(p.workspace, name), cluster: p.remote(p.cluster, name)}
	write := func(previous, next string) func(remote) *rest.Request {
		return func(o remote) *rest.Request { return w.write(o, o.manifest(previous), o.manifest(next)) }
	}
	l.compare("the first write", write("", before))
	l.compare("the same write", write(before, before))
	l.compare("the edit", write(before, after))
	l.expectNoConflict(after)
	l.compare("a merge patch", func(o remote) *rest.Request {
		return o.patch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"example.com/note": "1"}}}`))
	})
	l.compare("a JSON patch", func(o remote) *rest.Request {
		return o.patch(types.JSONPatchType, []byte(`[{"op": "replace", "path": "/metadata/annotations/example.com~1note", "value": "2"}]`))
	})
	// The cluster's first report would replace a status that came before it.
	ref := p.kind.Resource + "/" + name
	p.workspace.Await(ref, harness.Field(".status.qosClass", p.copies().Await(ref).Field(".status.qosClass")))
	if p.kind.Status != "" {
		l.compare("a write of status", func(o remote) *rest.Request {
			return o.patch(types.MergePatchType, o.check(yaml.YAMLToJSON([]byte("status: {"+p.kind.Status+"}")))).SubResource("status")
		})
	}
	l.compare("the deletion", func(o remote) *rest.Request {
		return o.request("DELETE").Param("propagationPolicy", string(metav1.DeletePropagationBackground))
	})
}

// life compares one object's.
type life struct {
	t                  *testing.T
	about              string
	workspace, cluster remote
}

// compare sends a request to both sides, first as a dry run.
func (l life) compare(step string, request func(remote) *rest.Request) {
	l.t.Helper()
	for _, dryRun := range []bool{true, false} {
		outcome := func(o remote) map[string]any {
			var answer *unstructured.Unstructured
			// An update that names a version can meet a controller's write, on either side.
			for attempt := 0; attempt == 0 || attempt < 10 && isConflict(answer); attempt++ {
				r := request(o)
				if dryRun {
					r.Param("dryRun", metav1.DryRunAll)
				}
				answer = o.send(r)
			}
			if answer.GetKind() == "PersistentVolumeClaim" && answer.GetDeletionTimestamp() != nil && !dryRun {
				o.awaitGone() // On either side, it stays until a controller has found that no Pod uses it.
			}
			return map[string]any{"answer": o.comparable(answer), "read": o.comparable(o.read())}
		}
		if diff := cmp.Diff(outcome(l.cluster), outcome(l.workspace)); diff != "" {
			l.t.Fatalf("%s, with dryRun=%t, in the %s\n(-cluster +workspace)\n%s", step, dryRun, l.about, diff)
		}
	}
}

// expectNoConflict has another manager apply what is stored. A cluster sees a conflict in a few values that it has completed, and
// a workspace may see one only there.
func (l life) expectNoConflict(body string) {
	l.t.Helper()
	apply := func(o remote) *unstructured.Unstructured {
		o.manager = "other"
		return o.send(o.patch(types.ApplyYAMLPatchType, o.manifest(body)).Param("dryRun", metav1.DryRunAll))
	}
	o := l.workspace
	if diff := cmp.Diff(o.comparable(o.read()), o.comparable(apply(o))); diff != "" && !isConflict(apply(l.cluster)) {
		l.t.Fatalf("another manager's apply of the same, in the %s\n(-stored +answer)\n%s", l.about, diff)
	}
}

func isConflict(answer *unstructured.Unstructured) bool {
	return answer.Object["reason"] == string(metav1.StatusReasonConflict)
}

// remote is one object on one side.
type remote struct {
	t                        *testing.T
	client                   *rest.RESTClient
	kind                     answers.Kind
	namespace, name, manager string
}

func (p pair) remote(side *harness.Side, name string) remote {
	config := dynamic.ConfigFor(side.Config())
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(config)
	o := remote{p.t, client, p.kind, side.Namespace, name, "test"}
	o.check(nil, err)
	return o
}

func (o remote) awaitGone() {
	o.t.Helper()
	harness.Eventually(o.t, o.name+" has gone", func() error {
		if found := o.read(); found.Object["reason"] != string(metav1.StatusReasonNotFound) {
			return fmt.Errorf("a read gives %v", found.Object)
		}
		return nil
	})
}

func (o remote) check(value []byte, err error) []byte {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
	return value
}

// manifest returns nil for an empty body.
func (o remote) manifest(body string) []byte {
	if body == "" {
		return nil
	}
	return o.check(yaml.YAMLToJSON([]byte(strings.ReplaceAll(manifestOf(o.kind, o.name, body), "NAMESPACE", o.namespace))))
}

func (o remote) goType() any {
	object, err := scheme.Scheme.New(schema.FromAPIVersionAndKind(o.kind.APIVersion, o.kind.Kind))
	o.check(nil, err)
	return object
}

func (o remote) collection(verb string) *rest.Request {
	prefix := "/apis"
	if o.kind.APIVersion == corev1.SchemeGroupVersion.String() {
		prefix = "/api"
	}
	return o.client.Verb(verb).AbsPath(prefix, o.kind.APIVersion).Namespace(o.namespace).Resource(o.kind.Resource).
		Param("fieldManager", o.manager).SetHeader("Content-Type", "application/json")
}

func (o remote) request(verb string) *rest.Request { return o.collection(verb).Name(o.name) }

func (o remote) patch(patchType types.PatchType, body []byte) *rest.Request {
	return o.request("PATCH").SetHeader("Content-Type", string(patchType)).Body(body)
}

func (o remote) read() *unstructured.Unstructured { return o.send(o.request("GET")) }

// send returns the answer. That of a request which fails has only the reason, and only two failures are to be expected.
func (o remote) send(request *rest.Request) *unstructured.Unstructured {
	o.t.Helper()
	result := request.Do(o.t.Context())
	if err := result.Error(); apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return &unstructured.Unstructured{Object: map[string]any{"kind": "Status", "reason": string(apierrors.ReasonForError(err))}}
	} else if err != nil {
		o.t.Fatalf("%s in %s: %v", request.URL(), o.namespace, err)
	}
	var answer unstructured.Unstructured
	o.check(nil, json.Unmarshal(o.check(result.Raw()), &answer))
	return &answer
}

func (o remote) comparable(answer *unstructured.Unstructured) map[string]any {
	names := []string{o.namespace, "NAMESPACE"}
	if uid := answer.GetUID(); uid != "" {
		names = append(names, string(uid), "UID")
	}
	text := strings.NewReplacer(names...).Replace(string(o.check(answer.MarshalJSON())))
	o.check(nil, json.Unmarshal([]byte(text), answer))
	return answers.Comparable(answer)
}
