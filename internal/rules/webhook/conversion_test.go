package webhook

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"
)

// stored is a CRD as JSON.
type stored struct {
	t    *testing.T
	text []byte
}

func (s stored) must(text []byte, err error) stored {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
	return stored{s.t, text}
}

func (s stored) crd() (crd *CRD) {
	s.must(nil, json.Unmarshal(s.text, &crd))
	return crd
}

func (s stored) patch(operations []Operation) stored {
	patch, err := jsonpatch.DecodePatch(s.must(json.Marshal(operations)).text)
	return s.must(nil, err).must(patch.Apply(s.text))
}

// write merges fields into the clientConfig.
func (s stored) write(fields string) stored {
	patch := s.must(yaml.YAMLToJSON([]byte(`{spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {` + fields + `}}}}}`)))
	return s.must(jsonpatch.MergePatch(s.text, patch.text))
}

func TestConversionIsRedirectedAndRestored(t *testing.T) {
	const service, old, renewed = `service: {namespace: shop, name: hook, path: /convert}`, `, caBundle: b2xk`, `, caBundle: bmV3`
	gateway, address := Gateway{"https://gateway", []byte("gateway")}, Address{"team", "east", "secret"}
	for name, c := range map[string]struct{ later, want string }{
		"nothing more":                      {"", service + old},
		"an injector renews the CA":         {renewed[1:], service + renewed},
		"the manifest is applied again":     {`service: {namespace: shop, name: hook}`, service + old},
		"it names another Service":          {`service: {namespace: shop, name: other}`, `service: {namespace: shop, name: other}` + old},
		"the whole CRD is replaced":         {`url: null, ` + service + renewed, service + renewed},
		"its authors give a URL of its own": {`url: "https://theirs"` + renewed, `url: "https://theirs"` + renewed},
	} {
		t.Run(name, func(t *testing.T) {
			empty := stored{t, []byte(`{"metadata": {"name": "gadgets"}}`)}
			s := empty.write(service + old)
			s = s.patch(s.crd().Redirect(gateway, address)).write(c.later)
			if s.crd().Meant() != nil {
				s = s.patch(s.crd().Redirect(gateway, address))
				if config := s.crd().config(); config.Service != nil || *config.URL != gateway.Of(address) || string(config.CABundle) != "gateway" {
					t.Errorf("redirected, it is %s", s.text)
				}
				if again := s.crd().Redirect(gateway, address); again != nil {
					t.Errorf("it is redirected again: %v", again)
				}
			}
			if patch := s.crd().Restore("west"); patch != nil {
				t.Errorf("another target restores it: %v", patch)
			}
			s = s.patch(s.crd().Restore("east"))
			if diff := cmp.Diff(empty.write(c.want).crd().Spec, s.crd().Spec); diff != "" || strings.Contains(string(s.text), "kcp-syncer") {
				t.Errorf("restored, it is %s\n%s", s.text, diff)
			}
		})
	}

	if patch := (stored{t, []byte(`{}`)}).write(service).crd().Redirect(gateway, address); patch != nil {
		t.Errorf("a CRD that has no CA yet is redirected: %v", patch)
	}
}

func TestNobodyOwnsARedirectedConversion(t *testing.T) {
	const (
		versions  = `"f:conversionReviewVersions": {}`
		config    = `"f:clientConfig": {".": {}, "f:caBundle": {}, "f:service": {"f:name": {}}}`
		inWebhook = `{"manager": %q, "fieldsV1": {"f:spec": {"f:conversion": {"f:webhook": {%s}}}}}`
	)
	ownedBy := func(entries ...string) stored {
		return stored{t, []byte(`{"metadata": {"managedFields": [` + strings.Join(entries, ",") + `]}}`)}.write(`service: {name: hook}, caBundle: b2xk`)
	}
	s := ownedBy(fmt.Sprintf(inWebhook, "injector", config), fmt.Sprintf(inWebhook, "kubectl", config+","+versions))
	s = s.patch(s.crd().Redirect(Gateway{}, Address{}))
	if diff := cmp.Diff(ownedBy(fmt.Sprintf(inWebhook, "kubectl", versions)).crd().Metadata.ManagedFields, s.crd().Metadata.ManagedFields); diff != "" {
		t.Error(diff)
	}
}
