package translate

import (
	"maps"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func TestAWorkspaceCanOnlyTightenPodSecurity(t *testing.T) {
	const prefix = "pod-security.kubernetes.io/"
	for _, c := range []struct{ upstream, operatorWarns, want string }{
		{"", "", "enforce=baseline"},
		{"enforce: privileged", "", "enforce=baseline"},
		{"enforce: restricted", "", "enforce=restricted"},
		{"enforce: strictest", "", "enforce=baseline"},
		{"enforce-version: v1.0", "", "enforce=baseline"},
		{"warn: restricted", "", "enforce=baseline,warn=restricted"},
		{"warn: loudly", "", "enforce=baseline"},
		{"warn: privileged", "restricted", "enforce=baseline,warn=restricted"},
	} {
		translator := translatorFor("kcp.example")
		translator.Policy.PodSecurityLevel = "baseline"
		if c.operatorWarns != "" {
			translator.Policy.Labels = map[string]string{podSecurityWarnLabel: c.operatorWarns}
		}
		if c.upstream != "" {
			c.upstream = prefix + c.upstream
		}
		set := labels.Set(translator.Namespace(parse(t, "{metadata: {name: shop, labels: {"+c.upstream+"}}}")).Object.GetLabels())
		maps.DeleteFunc(set, func(key, _ string) bool { return !strings.HasPrefix(key, prefix) })
		if got := strings.ReplaceAll(set.String(), prefix, ""); got != c.want {
			t.Errorf("%q: got %s, want %s", c.upstream, got, c.want)
		}
	}
}
