package config

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func parse(args ...string) (Options, error) {
	o := Default()
	fs := pflag.NewFlagSet("test", pflag.ContinueOnError)
	o.AddFlags(fs)
	err := fs.Parse(args)
	return o, err
}

func TestEachFlagSetsItsField(t *testing.T) {
	got, err := parse(strings.Fields(`
		--from-kubeconfig a,b --from-kubeconfig c --from-context admin --from-cluster root:team
		--to-kubeconfig d --to-context kind --sync-target-name east --resources deploy,jobs --resources pods
		--pod-spec-path widgets=spec['a','b'] --pod-spec-path gadgets=spec --pod-spec-path widgets=spec['x=y']
		--namespace-mapping same --pod-security-level restricted --workload-server https://kcp.test
		--workload-ca-file ca.crt --token-lifetime 2h --orphan-grace 3m --orphan-limit 4
		--agent-namespace agents --leader-elect --listen :1 --pprof --log-format json --namespaces a,b --existing-namespaces
		--serve-only nodes --mirror pods --show pv --cluster-admission=false --endpoint-ranges 10.0.0.0/8 --cluster-domain k8s.test
		--qps 0.5 --burst 6 --workers 7`)...)
	if err != nil {
		t.Fatal(err)
	}
	want := Options{
		FromKubeconfig: []string{"a,b", "c"}, FromContext: "admin", FromCluster: "root:team",
		ToKubeconfig: "d", ToContext: "kind", SyncTargetName: "east",
		Resources: []string{"deploy", "jobs", "pods"},
		Kinds: []Kind{
			{Resource: "widgets", PodSpecPaths: []string{"spec['a','b']", "spec['x=y']"}},
			{Resource: "gadgets", PodSpecPaths: []string{"spec"}},
		},
		NamespaceMapping: "same", PodSecurityLevel: "restricted",
		WorkloadServer: "https://kcp.test", WorkloadCAFile: "ca.crt",
		TokenLifetime: metav1.Duration{Duration: 2 * time.Hour},
		OrphanGrace:   metav1.Duration{Duration: 3 * time.Minute}, OrphanLimit: 4,
		QPS: 0.5, Burst: 6, Workers: 7,
		ServeOnly: []string{"nodes"}, Mirror: []string{"pods"}, ClusterDomain: "k8s.test",
		Show: []string{"pv"}, EndpointRanges: []string{"10.0.0.0/8"},
		AgentNamespace: "agents", LeaderElect: true, Listen: ":1", Pprof: true, LogFormat: "json",
		Namespaces: []string{"a", "b"}, ExistingNamespaces: true,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("options (-want +got):\n%s", diff)
	}
}

func TestPodSpecPathNeedsBothHalves(t *testing.T) {
	for _, value := range []string{"", "spec.template.spec", "=spec", "widgets="} {
		_, err := parse("--pod-spec-path", value)
		checkError(t, err, "write RESOURCE=PATH")
	}
}

// checkError wants one line that contains want, or no error if want is empty.
func checkError(t *testing.T, err error, want string) {
	t.Helper()
	switch {
	case want == "" && err != nil:
		t.Errorf("unexpected error: %v", err)
	case want != "" && (err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n")):
		t.Errorf("got error %v, want one line with %q", err, want)
	}
}
