package answers

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/config"
)

var update = flag.Bool("update", false, "write the list of differences into the manual")

const (
	page  = "../../docs/reference/differences.md"
	begin = "<!-- This list is generated from test/answers/differences.go. -->\n"
	end   = "<!-- End of the generated list. -->\n"
)

func TestPageIsCurrent(t *testing.T) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, hasBegin := strings.Cut(string(text), begin)
	_, after, hasEnd := strings.Cut(rest, end)
	if !hasBegin || !hasEnd {
		t.Fatalf("%s lacks the comments around the list", page)
	}
	var list strings.Builder
	for _, d := range Differences {
		list.WriteString("- " + d.Text + "\n")
	}
	current := before + begin + "\n" + list.String() + "\n" + end + after
	if *update {
		err = os.WriteFile(page, []byte(current), 0o644)
	} else if current != string(text) {
		t.Errorf(`%s is out of date: run "make generate"`, page)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestEveryDefaultKindIsCompared(t *testing.T) {
	for _, name := range config.Default().Resources {
		if !slices.ContainsFunc(Kinds, func(k Kind) bool {
			return schema.FromAPIVersionAndKind(k.APIVersion, k.Kind).GroupVersion().WithResource(k.Resource).GroupResource().String() == name
		}) {
			t.Errorf("Kinds lacks %s", name)
		}
	}
}
