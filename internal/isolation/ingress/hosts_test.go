package ingress

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, text string) *unstructured.Unstructured {
	t.Helper()
	u := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{"+text+"}"), &u.Object); err != nil {
		t.Fatal(err)
	}
	return u
}

func expect(t *testing.T, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %q", err, words)
	}
}

func TestHosts(t *testing.T) {
	annotated := func(pair string) string {
		return `spec: {rules: [{host: a.test}]}, metadata: {annotations: {` + pair + `}}`
	}
	for ingress, want := range map[string]string{
		`spec: {rules: [{host: b.test}, {host: a.test}, {host: b.test}]}`:                                                               "a.test b.test",
		`spec: {rules: [{host: a.test}], tls: [{hosts: ["*.b.test"]}, {}]}`:                                                             "*.b.test a.test",
		`spec: {rules: [{host: a.test}, {http: {}}]}`:                                                                                   "* a.test",
		`spec: {defaultBackend: {}}`:                                                                                                    "*",
		`spec: {defaultBackend: {}, rules: [{host: a.test}]}`:                                                                           "a.test",
		annotated(`nginx.ingress.kubernetes.io/server-alias: "B.Test., c.test"`):                                                        "a.test b.test c.test",
		annotated(`nginx.ingress.kubernetes.io/from-to-www-redirect: "true"`):                                                           "a.test www.a.test",
		annotated(`nginx.ingress.kubernetes.io/from-to-www-redirect: "false"`):                                                          "a.test",
		annotated(`haproxy-ingress.github.io/server-alias-regex: test`):                                                                 "a.test ~test",
		annotated(`alb.ingress.kubernetes.io/conditions.web: '[{"field": "host-header", "HostHeaderConfig": {"Values": ["b.test"]}}]'`): "a.test b.test",
		annotated(`example.com/owner: b.test`):                                                                                          "a.test",
	} {
		if got := strings.Join(Hosts(parse(t, ingress)), " "); got != want {
			t.Errorf("%s has the hosts %q, want %q", ingress, got, want)
		}
	}
}

func TestAllowedHosts(t *testing.T) {
	shop := Allowed{"*.shop.test", "one.test"}
	for _, tc := range []struct {
		allowed    Allowed
		host, want string
	}{
		{nil, "any.test", ""},
		{nil, catchAll, ""},
		{nil, `~^.*$`, "is a pattern"},
		{nil, ".test", "is a pattern"},
		{nil, "www.*", "is a pattern"},
		{Allowed{}, "any.test", "may use no host"},
		{Allowed{"*"}, catchAll, ""},
		{shop, "one.test", ""},
		{shop, "a.b.shop.test", ""},
		{shop, "*.shop.test", ""},
		{shop, "shop.test", "use *.shop.test or one.test"},
		{shop, "workshop.test", "not among"},
		{shop, "*.test", "not among"},
		{shop, catchAll, "the catch-all host"},
	} {
		t.Run(fmt.Sprint(tc.allowed, tc.host), func(t *testing.T) { expect(t, tc.allowed.Check([]string{tc.host}), tc.want) })
	}
}

func TestAHostBelongsToWhoeverHadItFirst(t *testing.T) {
	other := func(host string, second int64) Holder {
		return Holder{Hosts: []string{host}, Created: time.Unix(second, 0)}
	}
	own := func(host string, second int64) Holder {
		return Holder{Hosts: []string{host}, Created: time.Unix(second, 0), Own: true}
	}
	operators := func(host string) Holder { return Holder{Hosts: []string{host}, Operators: true} }
	for name, tc := range map[string]struct {
		allowed Allowed
		host    string
		holders []Holder
		taken   bool
	}{
		"another host":                     {host: "a.test", holders: []Holder{other("b.test", 1), other(catchAll, 1)}},
		"the same host":                    {host: "a.test", holders: []Holder{other("a.test", 1)}, taken: true},
		"the workspace's own":              {host: "a.test", holders: []Holder{own("a.test", 1), own("*.test", 1)}},
		"the cluster's own":                {host: "a.test", holders: []Holder{operators("a.test")}, taken: true},
		"the catch-all":                    {host: catchAll, holders: []Holder{other(catchAll, 1)}, taken: true},
		"below a wildcard":                 {host: "a.test", holders: []Holder{other("*.test", 1)}, taken: true},
		"two below a wildcard":             {host: "b.a.test", holders: []Holder{other("*.test", 1)}},
		"a wildcard over a host":           {host: "*.test", holders: []Holder{other("a.test", 1)}, taken: true},
		"ours first":                       {host: "a.test", holders: []Holder{own("a.test", 3), own("a.test", 1), other("a.test", 2)}},
		"theirs first":                     {host: "a.test", holders: []Holder{own("a.test", 2), other("a.test", 1)}, taken: true},
		"our wildcard takes no host":       {host: "a.test", holders: []Holder{own("*.test", 1), other("a.test", 2)}, taken: true},
		"the operator's wildcard":          {host: "a.test", holders: []Holder{operators("*.test")}, taken: true},
		"which the setting hands out":      {allowed: Allowed{"*.test"}, host: "a.test", holders: []Holder{operators("*.test")}},
		"but not the wildcard itself":      {allowed: Allowed{"*.test"}, host: "*.test", holders: []Holder{operators("*.test")}, taken: true},
		"nor another workspace's wildcard": {allowed: Allowed{"*.test"}, host: "a.test", holders: []Holder{other("*.test", 1)}, taken: true},
	} {
		if err := tc.allowed.Free([]string{tc.host}, tc.holders); (err != nil) != tc.taken {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestClaimsHoldUntilTheyLapse(t *testing.T) {
	start, l := time.Unix(1000, 0), ledger{}
	after := func(pause time.Duration) ledger { return readLedger(l.data(), start.Add(pause)) }
	expect(t, l.claim("first", []string{"*.a.test"}, start), "")
	expect(t, after(time.Minute).claim("first", []string{"www.a.test"}, start), "")
	expect(t, after(time.Minute).claim("second", []string{"b.test"}, start), "")
	expect(t, after(time.Minute).claim("second", []string{"b.test", "www.a.test"}, start), "www.a.test is taken")
	expect(t, after(2*time.Minute).claim("second", []string{"www.a.test"}, start), "")
	expect(t, after(0).claim("first", make([]string, mostClaimed), start), "follow in turn")
	expect(t, after(0).claim("second", make([]string, mostClaimed+1), start), "at a time")
}

func TestBackends(t *testing.T) {
	got := Backends(parse(t, `metadata: {annotations: {nginx.ingress.kubernetes.io/default-backend: errors}},
  spec: {defaultBackend: {service: {name: rest}}, rules: [{http: {paths: [{backend: {service: {name: web}}}, {backend: {resource: {name: bucket}}}]}}]}`))
	if want := "rest web errors"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
