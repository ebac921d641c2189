package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/text/encoding/unicode"
)

const (
	a     = "apiVersion: v1\nkind: Pod\nmetadata:\n  name: a\n"
	b     = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}`
	jsonA = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}, "text": "\ud83d\ude00\/"}`
	both  = a + "---\n" + b
)

func utf16(order unicode.Endianness, mark unicode.BOMPolicy) string {
	text, _ := unicode.UTF16(order, mark).NewEncoder().String(both)
	return text
}

// forms are ways to save the Pods a and b.
var forms = map[string]string{
	"documents":             both,
	"comments":              "# one\n---\n\n---\n" + a + "...\n--- # two\n" + b + "\n# end\n---",
	"directive":             "%YAML 1.2\n---\n" + a + "--- " + b,
	"CRLF":                  strings.ReplaceAll(both, "\n", "\r\n"),
	"CR":                    strings.ReplaceAll(both, "\n", "\r"),
	"joined with marks":     "\ufeff" + a + "\ufeff---\n" + b,
	"UTF-16":                utf16(unicode.LittleEndian, unicode.UseBOM),
	"UTF-16 with no BOM":    utf16(unicode.BigEndian, unicode.IgnoreBOM),
	"UTF-16LE, no BOM":      utf16(unicode.LittleEndian, unicode.IgnoreBOM),
	"JSON stream":           jsonA + "\n" + b + "\n\t",
	"JSON array":            "[" + jsonA + ",\n\t" + b + "]",
	"List":                  `{"kind": "List", "items": [` + jsonA + "," + b + "]}",
	"arrays in arrays":      "[[" + jsonA + "], [[" + b + "]]]",
	"JSON, a comment, YAML": jsonA + "\t# one\n---\n" + strings.Replace(a, "name: a", "name: b", 1),
	"merges and overrides":  "- &a {apiVersion: v1, kind: Pod, metadata: {name: a}}\n- {<<: *a, <<: {spec: {}}, metadata: {name: b}}",
	"PodList":               "apiVersion: v1\nkind: PodList\nitems: [{metadata: {name: a}}, {metadata: {name: b}}]",
}

func summary(documents []Document) string {
	var parts []string
	for _, d := range documents {
		if d.Err != nil {
			parts = append(parts, fmt.Sprintf("%s: %v", d.Place, d.Err))
		} else {
			parts = append(parts, d.Object.GetKind()+"/"+d.Object.GetName())
		}
	}
	return strings.Join(parts, " ")
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	for name, text := range forms {
		if got := summary(Read("f", strings.NewReader(text))); got != "Pod/a Pod/b" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestMistakesArePlacedAndQuoteNoValue(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{a + "---\nx: 1\ny: hunter2: z\n---\n" + b, "Pod/a f, document 2 (line 6): line 7: not valid YAML or JSON, here or below: mapping values are not allowed in this context"},
		{"x: hunter2: z\n---\n" + b, "or a colon Pod/b"},
		{a + "script: |\n  f({\n  // note\n  })\nx: hunter2: z", "line 9: not valid YAML"},
		{a + "password: *hunter2", "quote values"},
		{a + "password: !!int hunter2", "quote values"},
		{a + "password: {{hunter2: x}}", "quote values"},
		{b + "\nhunter2", "Pod/b f, document 2"},
		{b + "\n---\n\n" + a + a, `Pod/b f, document 2 (line 4): line 8: key "apiVersion" is on line 4 already`},
		{a + "data:\n  key: hunter2\n  'key': hunter2", `line 7: key "key" is on line 6 already`},
		{a + "data: {1: hunter2, '1': hunter2}", `line 5: key "1"`},
		{b + "\n\n" + ` {"a": [{"k": "hunter2",` + "\n" + `"\u006b": 2}]}` + b, `Pod/b f, document 2 (line 3): line 4: key "k" is on line 3 already: keep one, or put --- between two manifests Pod/b`},
		{"{kind: Pod}\n{kind: Pod}", "did not find expected <document start>"},
		{a + "x: &x [*x]", "nest more than"},
		{"[[" + b + ", [1]]]", "Pod/b f, document 1 (line 1), item 2: it is not"},
		{strings.Replace(a, "  ", "\t", 1), "line 4: not valid YAML or JSON, here or below: found character that cannot start any token: indent with spaces"},
		{"```yaml\n" + a + "```", "Markdown fence"},
		{"// hunter2\n" + b, "// comment"},
		{"kind:\u00a0Pod\n" + a, "no-break space"},
		{"hunter2", "not a Kubernetes object"},
		{"kind: List\nitems: [{apiVersion: v1}]", "item 1: it has no kind"},
		{a + "  labels: {on-call: yes}", `metadata.labels["on-call"] is not a string`},
		{a + "# caf\xe9\n\n", "line 5: this line has bytes that are not text"},
		{"\ufeff" + strings.Replace(b, "b", "caf\xe9", 1), "line 1: this line has bytes that are not text"},
		{strings.Repeat("[", 20000), "nest more than"},
		{strings.Repeat(" ", MaxBytes+1), "larger than 32 MiB"},
		{"a: &a " + strings.Repeat("x", MaxBytes/64) + "\nb: [" + strings.Repeat("*a,", 64) + "]", "aliases written out"},
	} {
		if got := summary(Read("f", strings.NewReader(c.text))); !strings.Contains(got, c.want) || strings.Contains(got, "hunter2") {
			t.Errorf("%.80q: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestNestingIsLimited(t *testing.T) {
	for _, start := range []string{a + "spec: ", strings.TrimSuffix(b, "}") + `, "spec": `} {
		for depth, want := range map[int]string{MaxDepth: "Pod/", MaxDepth + 1: "nest more than 128 deep", 9000: "nest more than 128 deep"} {
			text := start + strings.Repeat("[", depth-1) + "1" + strings.Repeat("]", depth-1)
			if start[0] == '{' {
				text += "}"
			}
			if got := summary(Read("f", strings.NewReader(text))); !strings.Contains(got, want) {
				t.Errorf("%d deep after %q: got %q, want %q", depth, start, got, want)
			}
		}
	}
}

func TestAFolderIsReadInOrderWithoutItsOtherFiles(t *testing.T) {
	root := t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{
		"a.YML": {Data: []byte(a)}, "more/b.json": {Data: []byte(b)}, "README.md": {Data: []byte("text")}, ".git/c.yaml": {Data: []byte(a)},
	})
	documents, _ := Load(root, nil)
	if got := summary(documents); err != nil || got != "Pod/a Pod/b" {
		t.Errorf("got %s, %v", got, err)
	}
	documents, _ = Load(filepath.Join(root, "gone"), nil)
	if got := summary(documents); !strings.Contains(got, "gone: no such file") {
		t.Errorf("got %s", got)
	}
}

func FuzzRead(f *testing.F) {
	for _, text := range forms {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		for _, d := range Read("f", bytes.NewReader(text)) {
			if (d.Err == nil) == (d.Object == nil) {
				t.Fatalf("want an object or an error, got %+v", d)
			}
			if d.Err != nil {
				continue
			}
			saved, err := json.Marshal(d.Object.DeepCopy().Object)
			if again := summary(Read("f", bytes.NewReader(saved))); err != nil || again != summary([]Document{d}) {
				t.Fatalf("%s is read back as %s, %v", saved, again, err)
			}
		}
	})
}
