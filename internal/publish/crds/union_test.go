package crds

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

func TestUnion(t *testing.T) {
	const keyed = `type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [k]`
	const required = `{type: object, required: [k], properties: {k: {type: string}}}`
	const optional = `{type: object, properties: {k: {type: string}}}`
	for _, test := range []struct {
		name       string
		builtin    bool
		a, b, want string
	}{{
		name: "every field stays, and is required only if both require it",
		a:    `{type: object, required: [p, q], properties: {p: {type: string}, q: {type: string}}}`,
		b:    `{type: object, required: [p, r], properties: {p: {type: string}, r: {type: string}}}`,
		want: `{type: object, required: [p], properties: {p: {type: string}, q: {type: string}, r: {type: string}}}`,
	}, {
		name: "bounds widen",
		a:    `{type: integer, minimum: 1, maximum: 5}`, b: `{type: integer, maximum: 9}`, want: `{type: integer, maximum: 9}`,
	}, {
		name: "enums add up",
		a:    `{type: string, enum: [a]}`, b: `{type: string, enum: [b, a]}`, want: `{type: string, enum: [a, b]}`,
	}, {
		name: "a disputed default or pattern goes",
		a:    `{type: string, default: a, pattern: a}`, b: `{type: string, default: b, pattern: b}`, want: `{type: string}`,
	}, {
		name: "a field that one cluster lacks has no default",
		a:    `{type: object}`,
		b:    `{type: object, properties: {p: {type: string, default: a}}}`,
		want: `{type: object, properties: {p: {type: string}}}`,
	}, {
		name: "only shared rules stay",
		a:    `{type: string, x-kubernetes-validations: [{rule: p}, {rule: q}]}`,
		b:    `{type: string, x-kubernetes-validations: [{rule: q}, {rule: r}]}`,
		want: `{type: string, x-kubernetes-validations: [{rule: q}]}`,
	}, {
		name: "a disputed type takes anything",
		a:    `{type: string}`, b: `{type: object}`, want: `{x-kubernetes-preserve-unknown-fields: true}`,
	}, {
		name: "declaring a field prunes nothing that was kept",
		a:    `{type: object, x-kubernetes-preserve-unknown-fields: true}`,
		b:    `{type: object, properties: {p: {type: object}}}`,
		want: `{type: object, x-kubernetes-preserve-unknown-fields: true,
			properties: {p: {type: object, x-kubernetes-preserve-unknown-fields: true}}}`,
	}, {
		name: "the values of maps widen",
		a:    `{type: object, additionalProperties: {type: string, maxLength: 1}}`,
		b:    `{type: object, additionalProperties: {type: string, maxLength: 2}}`,
		want: `{type: object, additionalProperties: {type: string, maxLength: 2}}`,
	}, {
		name: "a list that one cluster does not key is atomic",
		a:    `{` + keyed + `, items: ` + required + `}`, b: `{type: array, items: ` + optional + `}`,
		want: `{type: array, items: ` + optional + `}`,
	}, {
		name: "a list whose key is left with no default is atomic",
		a:    `{` + keyed + `, items: ` + required + `}`,
		b:    `{` + keyed + `, items: {type: object, properties: {k: {type: string, default: a}}}}`,
		want: `{type: array, items: ` + optional + `}`,
	}, {
		name: "a built-in list stays keyed, or patches would replace it", builtin: true,
		a: `{type: array, items: ` + optional + `}`, b: `{` + keyed + `, items: ` + required + `}`,
		want: `{` + keyed + `, items: ` + required + `}`,
	}, {
		name: "a built-in default is added", builtin: true,
		a: `{type: integer}`, b: `{type: integer, default: 1}`, want: `{type: integer, default: 1}`,
	}} {
		t.Run(test.name, func(t *testing.T) {
			u, want := union{builtin: test.builtin}, format(t, parse[props](t, test.want))
			got := u.of(parse[props](t, test.a), parse[props](t, test.b))
			if diff := cmp.Diff(want, format(t, got)); diff != "" {
				t.Fatalf("-want +got:\n%s", diff)
			}
			for _, again := range []string{test.a, test.b} {
				if diff := cmp.Diff(want, format(t, u.of(*got.DeepCopy(), parse[props](t, again)))); diff != "" {
					t.Errorf("it would flap with %s:\n%s", again, diff)
				}
			}
		})
	}
}

func widgetVersion(name string, storage bool, field string) string {
	return fmt.Sprintf(`{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {%s: {type: string}}}}}`,
		name, storage, field)
}

func TestClustersOfDifferentVersionsSettle(t *testing.T) {
	var changes []Change
	var crd *apiextensionsv1.CustomResourceDefinition
	for _, version := range []string{widgetVersion("v1", true, "old"), widgetVersion("v2", true, "new")} {
		def, err := newDefinition(fromCRD, parse[crdSpec](t, `{group: example.k8s.io, versions: [`+version+`]}`), "")
		check(t, err)
		changes = append(changes, Change{Definition: def})
		crd = apply(t, Change{Definition: def}, crd)
	}

	want := parse[[]crdVersion](t, `[`+widgetVersion("v1", true, "old: {type: string}, new")+`,`+widgetVersion("v2", false, "new")+`]`)
	if diff := cmp.Diff(format(t, want), format(t, crd.Spec.Versions)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if got := crd.Annotations[apiextensionsv1.KubeAPIApprovedAnnotation]; got != unapproved {
		t.Errorf("the approval is %q", got)
	}
	for i, c := range changes {
		if apply(t, c, crd) != nil || !MarkOf(&crd.ObjectMeta).Includes(c.Definition) {
			t.Errorf("cluster %d does not find its definition included", i)
		}
	}
}

func TestConversionWebhookLeavesOneVersion(t *testing.T) {
	crd := parse[apiextensionsv1.CustomResourceDefinition](t, `spec: {conversion: {strategy: Webhook}, versions: [`+
		widgetVersion("v1", false, "old")+`,`+widgetVersion("v2", true, "new")+`]}`)
	for upstreamHas, want := range map[string]string{"": widgetVersion("v2", true, "new"), "v1": widgetVersion("v1", true, "old")} {
		if diff := cmp.Diff(parse[crdSpec](t, `versions: [`+want+`]`), customSpec(&crd, upstreamHas)); diff != "" {
			t.Errorf("where upstream has %q, -want +got:\n%s", upstreamHas, diff)
		}
	}
}

func TestJoinColumns(t *testing.T) {
	columns := func(names string) (list []apiextensionsv1.CustomResourceColumnDefinition) {
		for _, name := range names {
			list = append(list, apiextensionsv1.CustomResourceColumnDefinition{Name: string(name)})
		}
		return list
	}
	for _, test := range []struct{ have, more, want string }{
		{"az", "abz", "abz"}, {"abz", "az", "abz"}, {"az", "za", "az"}, {"az", "bz", "azb"},
	} {
		if diff := cmp.Diff(columns(test.want), joinColumns(columns(test.have), columns(test.more))); diff != "" {
			t.Errorf("%s and %s: %s", test.have, test.more, diff)
		}
	}
}
