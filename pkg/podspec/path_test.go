package podspec_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/pkg/podspec"
)

var spellings = map[string][]string{
	"spec.template.spec": {
		"spec.template.spec", ".spec.template.spec", "$.spec.template.spec", "{.spec.template.spec}",
		" { $.spec.template.spec } ", `$['spec']["template"].spec`, "['spec'].template.spec",
	},
	"spec.roles[*].spec":    {"spec.roles[*].spec", "spec.roles.*.spec"},
	"spec.roles[10].spec":   {"spec.roles[ 10 ].spec"},
	"['pod-template'].spec": {`["pod-template"].spec`},
	`a['*']['']['1']['é']`:  {`a["*"][""]["1"].é`},
	`a['it\'s\\\u000a']`:    {`a["it's\\\n"]`},
}

var badPaths = map[string]string{
	"":                              "whole object",
	"$":                             "whole object",
	"{.}":                           "whole object",
	"metadata.annotations":          "leads into metadata",
	"$['status'].spec":              "leads into status",
	"*.template.spec":               "does not start with a field",
	"[0]":                           "does not start with a field",
	"spec..spec":                    "any depth",
	"..spec":                        "any depth",
	"spec['a','b']":                 "several selectors",
	"spec.a[?@.name=='x']":          "use [*]",
	"spec.a[1:]":                    "use [*]",
	"spec.a[-1]":                    "use [*]",
	"spec.pod-template":             "['my-field']",
	"spec.a[":                       "not valid JSONPath",
	"{.spec":                        "not valid JSONPath",
	"spec\ntemplate":                "not valid JSONPath",
	"spec['\xff']":                  "not valid JSONPath",
	strings.Repeat("a", 1025):       "longer than 1024 bytes",
	"a" + strings.Repeat(".é", 300): "longer than 1024 bytes",
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, want one line with %q", err, want)
	}
}

func TestParsePath(t *testing.T) {
	for want, texts := range spellings {
		for _, text := range append(texts, want) {
			if p, err := podspec.ParsePath(text); err != nil || p.String() != want {
				t.Errorf("%q: got %q, %v, want %q", text, p, err, want)
			}
		}
	}
	for text, want := range badPaths {
		_, err := podspec.ParsePath(text)
		wantError(t, err, want)
	}
}

func TestParsePaths(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "[]",
		"[]":                                 "[]",
		`["a.b", "{.c}"]`:                    "[a.b c]",
		"\uFEFF# note\r\n[\r\n \"a\"\r\n]":   "[a]",
		"\uFEFFa.b\r\n\r\n  # note\r\n .c\n": "[a.b c]",
		"['a-b'].spec\nc":                    "[['a-b'].spec c]",
	} {
		if paths, err := podspec.ParsePaths(text); err != nil || fmt.Sprint(paths) != want {
			t.Errorf("%q: got %v, %v, want %s", text, paths, err, want)
		}
	}
	for text, want := range map[string]string{
		`["a",]`:                       "no JSON array of strings",
		`[1]`:                          "no JSON array of strings",
		"a\nstatus.b":                  `"status.b" leads into status`,
		strings.Repeat("a\n", 65):      "limit of 64",
		strings.Repeat("#", 256<<10+1): "longer than 262144 bytes",
	} {
		_, err := podspec.ParsePaths(text)
		wantError(t, err, want)
	}
}

func FuzzPaths(f *testing.F) {
	for _, texts := range spellings {
		f.Add(texts[0])
		f.Add(strings.Join(texts, "\r\n"))
	}
	for text := range badPaths {
		f.Add(text)
	}
	f.Add(`["a.b", "c[*]"]`)
	f.Fuzz(func(t *testing.T, text string) {
		paths, err := podspec.ParsePaths(text)
		if err != nil {
			wantError(t, err, "path")
		}
		if p, err := podspec.ParsePath(text); err != nil {
			wantError(t, err, "path")
		} else {
			paths = append(paths, p)
		}
		for _, p := range paths {
			if again, err := podspec.ParsePath(p.String()); err != nil || !reflect.DeepEqual(p, again) {
				t.Errorf("%q reads back as %q, %v", p, again, err)
			}
		}
	})
}
