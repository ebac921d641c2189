package rights

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

func TestHomeGrantsWhatRegisterWould(t *testing.T) {
	for name, change := range map[string]func(*config.Options){
		"defaults": func(*config.Options) {},
		"short names": func(o *config.Options) {
			o.Resources, o.Mirror, o.Show = []string{"deployments", "jobs"}, []string{"pods"}, []string{}
		},
		"a gateway": func(o *config.Options) { o.Gateway = "https://gateway.test" },
		"a kind":    func(o *config.Options) { o.Kinds = []config.Kind{{Resource: "parts.example.com"}} },
	} {
		o := config.Default()
		o.SyncTargetName = "east"
		change(&o)
		lookup := resources.Lookup(resources.Offline().Resolve).OrFullName(o)
		direct := Needs{Options: o, Set: resources.Resolve(lookup, o)}
		declared := api.Workspaces{Rights: direct.Declare(lookup)}
		if o.Gateway != "" {
			declared.Gateway = &api.Gateway{URL: o.Gateway}
		}
		var stored api.Workspaces
		if text, err := json.Marshal(declared); err != nil || json.Unmarshal(text, &stored) != nil {
			t.Fatalf("%s: the settings cannot be stored", name)
		}
		if diff := cmp.Diff(direct.Upstream(), Declared("east", stored).Upstream()); diff != "" {
			t.Errorf("%s: the rights (-register +onboard):\n%s", name, diff)
		}
		if name == "defaults" && !reflect.DeepEqual(stored.Rights, api.Rights{}) {
			t.Errorf("the home pins %+v, so a later release's defaults would not count", stored.Rights)
		}
	}
}
