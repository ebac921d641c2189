package webhook

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestEachPartOfAnAddressChangesItsSecret(t *testing.T) {
	agent, route := Addresser{"team", "east", []byte("key")}, newRoute("shop", "hook", nil, new("/a/b"))
	seen := map[string]bool{}
	for _, address := range []Address{
		agent.Of("guard", route), agent.Of("other", route), agent.OfRedirector(), Addresser{"team", "east", []byte("other")}.Of("guard", route),
		agent.Of("guard", newRoute("shop", "hook", nil, nil)), agent.Of("guard", newRoute("shop", "hook", new(int32(1)), &route.Path)),
		agent.Of("guard", newRoute("stall", "hook", nil, &route.Path)), agent.Of("guard", newRoute("shop", "other", nil, &route.Path)),
	} {
		u, err := url.Parse(Gateway{URL: "https://gateway"}.Of(address))
		if parsed, ok := ParseAddress(u.EscapedPath()); err != nil || !ok || parsed != address {
			t.Errorf("%v is read back as %v", address, parsed)
		}
		secret, _, _ := strings.Cut(address.Tail, "/")
		if seen[secret] {
			t.Errorf("%v has the secret of another", address)
		}
		seen[secret] = true
	}
}

func TestTwinsKeepTheOrderOfTheirOriginals(t *testing.T) {
	originals := []string{"a", "a-b", "a.b", "a0", "ab"}
	var twins []string
	for _, name := range originals {
		if twins = append(twins, TwinName(name, "east")); OriginalName(twins[len(twins)-1]) != name {
			t.Errorf("the twin of %s is taken for another's", name)
		}
	}
	if !slices.IsSorted(twins) {
		t.Errorf("the twins are not in order: %v", twins)
	}
}

func TestBlindSpots(t *testing.T) {
	for rule, want := range map[string]string{
		`{apiGroups: [""], resources: [pods], operations: [CREATE]}`:       "controllers make, such as a Deployment's",
		`{apiGroups: [""], resources: [pods/exec], operations: [CONNECT]}`: "for exec, attach and port-forward, which the gateway serves",
		`{apiGroups: ["*"], resources: ["*/*"], operations: ["*"]}`:        "nor for a Pod's proxy, nor for evictions, nor for ephemeral containers and resizing",
		`{apiGroups: [""], resources: ["*"], operations: [CONNECT]}`:       "",
		`{apiGroups: [""], resources: [pods], operations: [UPDATE]}`:       "",
		`{apiGroups: [apps], resources: ["*"], operations: ["*"]}`:         "",
	} {
		var call Call
		if err := yaml.Unmarshal([]byte(`rules: [`+rule+`]`), &call.Hook); err != nil {
			t.Fatal(err)
		}
		if got := call.BlindSpots(); !strings.HasSuffix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want it to end in %q", rule, got, want)
		}
	}
}
