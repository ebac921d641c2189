package origin

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The expected digests were worked out apart from this code. Users' namespaces are named after them.
func TestOriginsAreFrozen(t *testing.T) {
	if got := Of("2x7kq0v1", "uid", "east"); got != "37922aa4" {
		t.Errorf("a workspace's origin is %s", got)
	}
	if got := Of("root", "uid", "east"); got != "1f7aswus" {
		t.Errorf("root's origin is %s", got)
	}
}

func TestLongNamesFitAndStayApart(t *testing.T) {
	m, seen := Mapper{Origin: "1a2b3c4d"}, map[string]bool{}
	for length := 1; length < 63; length++ {
		for _, last := range []string{"x", "y"} {
			name := strings.Repeat("n", length) + last
			mapped := m.Map(name)
			if problems := validation.IsDNS1123Label(mapped); len(problems) > 0 || seen[mapped] {
				t.Errorf("%s maps to %s, which is taken or invalid: %v", name, mapped, problems)
			}
			seen[mapped] = true
			back, hash, _ := Split(mapped)
			if hash != m.Origin || back != name && !MayBeCut(mapped) || m.Map(back) != mapped {
				t.Errorf("%s splits into %s and %s", mapped, back, hash)
			}
		}
	}
}
