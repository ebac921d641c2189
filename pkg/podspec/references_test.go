package podspec_test

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// TestReferencesCoverThePodSpecType fails when an upgrade of k8s.io/api brings a new way to name something.
func TestReferencesCoverThePodSpecType(t *testing.T) {
	suspect := regexp.MustCompile(`(?i)(secret|configmap|claim)\w*(\.name|name)$|(Ref|Reference)\.name$`)
	// These name a file, a claim of dynamic resource allocation, or a kind that another field gives.
	exempt := regexp.MustCompile(`resourceClaims\.|resources\.claims\.|\.dataSourceRef\.`)
	checked := 0
	skeleton(reflect.TypeFor[corev1.PodSpec](), "", func(path string, spec any) {
		var want []podspec.Reference
		if suspect.MatchString(path) && !exempt.MatchString(path) {
			want = []podspec.Reference{{Resource: resourceOf(path), Name: "x"}}
			checked++
		}
		if got := podspec.References(spec.(map[string]any)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", path, got, want)
		}
	})
	if checked < 27 {
		t.Errorf("only %d fields were recognised as references", checked)
	}
}

func resourceOf(path string) string {
	switch {
	case strings.Contains(path, "configMap"):
		return "configmaps"
	case strings.Contains(path, "Claim"):
		return "persistentvolumeclaims"
	}
	return "secrets"
}

// skeleton calls visit for each string field below typ, with a value of typ in which only that field is set.
func skeleton(typ reflect.Type, path string, visit func(path string, value any)) {
	switch typ.Kind() {
	case reflect.String:
		visit(path, "x")
	case reflect.Pointer:
		skeleton(typ.Elem(), path, visit)
	case reflect.Slice:
		skeleton(typ.Elem(), path, func(path string, value any) { visit(path, []any{value}) })
	case reflect.Struct:
		for field := range typ.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
				skeleton(field.Type, path+"."+name, func(path string, value any) { visit(path, map[string]any{name: value}) })
			} else if field.Anonymous {
				skeleton(field.Type, path, visit)
			}
		}
	}
}

func TestReferences(t *testing.T) {
	spec := decode(t, `
imagePullSecrets: [{name: b}, {name: a}, {name: b}, {}, 1]
containers: [{envFrom: [{configMapRef: {name: b}}, {secretRef: {name: 1}}]}]
volumes:
- ephemeral: {volumeClaimTemplate: {spec: {dataSource: {kind: PersistentVolumeClaim, name: c}}}}
- ephemeral: {volumeClaimTemplate: {spec: {dataSourceRef: {kind: PersistentVolumeClaim, name: d}}}}
- ephemeral: {volumeClaimTemplate: {spec: {dataSourceRef: {kind: PersistentVolumeClaim, name: e, namespace: other}}}}
- ephemeral: {volumeClaimTemplate: {spec: {dataSource: {kind: VolumeSnapshot, name: f}}}}`)
	want := []podspec.Reference{
		{Resource: "configmaps", Name: "b"},
		{Resource: "persistentvolumeclaims", Name: "c"}, {Resource: "persistentvolumeclaims", Name: "d"},
		{Resource: "secrets", Name: "a"}, {Resource: "secrets", Name: "b"},
	}
	if diff := cmp.Diff(want, podspec.References(spec)); diff != "" {
		t.Error(diff)
	}
}

func TestServiceAccount(t *testing.T) {
	for text, want := range map[string]string{
		`{}`: "default",
		`{serviceAccountName: "", serviceAccount: old}`:  "old",
		`{serviceAccountName: new, serviceAccount: old}`: "new",
	} {
		if got := podspec.ServiceAccount(decode(t, text)); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestAudiences(t *testing.T) {
	spec := decode(t, `
volumes:
- projected: {sources: [{serviceAccountToken: {audience: vault}}, {serviceAccountToken: {}}]}
- projected: {sources: [{serviceAccountToken: {audience: vault}}, {secret: {name: a}}]}`)
	if diff := cmp.Diff([]string{"", "vault"}, podspec.Audiences(spec)); diff != "" {
		t.Error(diff)
	}
}

func TestResourceClaimTemplates(t *testing.T) {
	template := func(name any) any { return map[string]any{"resourceClaimTemplateName": name} }
	claims := []any{template("b"), map[string]any{"resourceClaimName": "direct"}, template("a"), template("b"), template(true), "wrong"}
	if got := podspec.ResourceClaimTemplates(map[string]any{"resourceClaims": claims}); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %v", got)
	}
}
