package config

import (
	"strings"
	"testing"
)

func TestValidateFlags(t *testing.T) {
	const valid = "--from-kubeconfig=kcp --sync-target-name=east "
	for _, tc := range []struct{ args, want string }{
		{valid, ""},
		{"--sync-target-name=east", "set --from-kubeconfig"},
		{"--from-kubeconfig= --sync-target-name=east", "--from-kubeconfig is empty"},
		{"--from-kubeconfig=kcp", "set --sync-target-name"},
		{valid + "--sync-target-name=us.east", "not a DNS label"},
		{valid + "--from-context=admin --from-cluster=root:team", ""},
		{valid + "--from-kubeconfig=other --from-context=admin", "exactly one --from-kubeconfig"},
		{valid + "--from-kubeconfig=other --from-cluster=root", "exactly one --from-kubeconfig"},
		{valid + "--from-cluster=root/team", "not the path of one workspace"},
		{valid + "--from-cluster=*", "not the path of one workspace"},
		{valid + "--resources=", "nothing to sync"},
		{valid + "--resources= --pod-spec-path=widgets=spec.parts[*].spec", ""},
		{valid + "--resources=pods,", "stray comma"},
		{valid + "--pod-spec-path=widgets=spec[", `resource "widgets"`},
		{valid + "--namespace-mapping=same", ""},
		{valid + "--namespace-mapping=same --from-kubeconfig=other", "one workspace only"},
		{valid + "--namespace-mapping=prefix", "suffix, same"},
		{valid + "--pod-security-level=strict", "privileged, baseline, restricted"},
		{valid + "--workload-server=https://[::1]:6443", ""},
		{valid + "--workload-server=http://kcp.test", "https URL"},
		{valid + "--workload-server=kcp.test:6443", "https URL"},
		{valid + "--workload-server=https://me:secret@kcp.test", "https URL"},
		{valid + "--token-lifetime=10m", ""},
		{valid + "--token-lifetime=9m59s", "10m or more"},
		{valid + "--orphan-grace=0 --orphan-limit=0 --qps=0 --burst=0", ""},
		{valid + "--orphan-grace=-1s", "--orphan-grace"},
		{valid + "--orphan-limit=-1", "--orphan-limit"},
		{valid + "--qps=-1", "--qps"},
		{valid + "--qps=NaN", "--qps"},
		{valid + "--burst=0", "--burst"},
		{valid + "--workers=0", "--workers"},
	} {
		t.Run(strings.TrimPrefix(tc.args, valid), func(t *testing.T) {
			o, err := parse(strings.Fields(tc.args)...)
			if err != nil {
				t.Fatal(err)
			}
			checkError(t, o.Validate(), tc.want)
		})
	}
}

func TestValidateKinds(t *testing.T) {
	for name, tc := range map[string]struct {
		kind Kind
		want string
	}{
		"valid":        {Kind{Resource: "widgets", ClusterOwnedFields: []string{"spec.ports[*].port"}, Identity: "none"}, ""},
		"no resource":  {Kind{PodSpecPaths: []string{"spec"}}, "no resource"},
		"removed path": {Kind{Resource: "widgets", RemovePodSpecPaths: []string{"spec["}}, `resource "widgets"`},
		"owned field":  {Kind{Resource: "widgets", ClusterOwnedFields: []string{"spec["}}, `resource "widgets"`},
		"identity":     {Kind{Resource: "widgets", Identity: "kcp"}, `identity "kcp" is unknown`},
	} {
		t.Run(name, func(t *testing.T) {
			o := Default()
			o.SyncTargetName, o.FromKubeconfig, o.Kinds = "east", []string{"kcp"}, []Kind{tc.kind}
			checkError(t, o.Validate(), tc.want)
		})
	}
}

func TestValidateWorkspaces(t *testing.T) {
	type m = map[string]string
	first := Workspace{Kubeconfig: "a", Origin: "1a2b3c4d", NamespaceLabels: m{"team": "a"}, ServiceAccounts: m{"shop/web": "web"}}
	for name, tc := range map[string]struct {
		second Workspace
		want   string
	}{
		"another path":    {Workspace{Kubeconfig: "a", Path: "root:b"}, ""},
		"twice":           {Workspace{Kubeconfig: "./a"}, "listed twice"},
		"no kubeconfig":   {Workspace{Path: "root:b"}, "no kubeconfig"},
		"shared origin":   {Workspace{Kubeconfig: "b", Origin: "1a2b3c4d"}, "a and b would share"},
		"short origin":    {Workspace{Kubeconfig: "b", Origin: "1a2b"}, `workspace b: origin "1a2b"`},
		"path":            {Workspace{Kubeconfig: "b", Path: "Root"}, "not the path of one workspace"},
		"level":           {Workspace{Kubeconfig: "b", PodSecurityLevel: "none"}, "podSecurityLevel"},
		"label":           {Workspace{Kubeconfig: "b", NamespaceLabels: m{"team": "a b"}}, "not valid"},
		"our label":       {Workspace{Kubeconfig: "b", NamespaceLabels: m{"kcp-syncer.dev/origin": "x"}}, "agent's own"},
		"service account": {Workspace{Kubeconfig: "b", ServiceAccounts: m{"web": "web"}}, "namespace/name"},
	} {
		t.Run(name, func(t *testing.T) {
			o := Default()
			o.SyncTargetName, o.Workspaces = "east", []Workspace{first, tc.second}
			checkError(t, o.Validate(), tc.want)
		})
	}
}
