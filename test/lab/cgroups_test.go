package lab

import (
	"slices"
	"strings"
	"testing"
)

func TestParseCgroups(t *testing.T) {
	got, err := parseCgroups("3:name=systemd:/\n2:memory:/jobs/a:b\n1:cpu,cpuacct:/\n0::/\n")
	want := []cgroup{{"name=systemd", "/"}, {"memory", "/jobs/a:b"}, {"cpu,cpuacct", "/"}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and the error %v, want %v", got, err, want)
	}
}

func TestCgroupV2IsNamedAsTheReasonForNoNode(t *testing.T) {
	for machine, table := range map[string]string{
		"a desktop":                      "0::/user.slice/user-1000.slice/session-2.scope\n",
		"a container":                    "0::/\n",
		"systemd's v1 hierarchy is left": "1:name=systemd:/\n0::/user.slice\n",
		"a VPN has mounted net_cls":      "1:net_cls:/\n0::/user.slice\n",
		"a cgroup is named memory":       "0::/a:memory:b\n",
	} {
		if _, err := parseCgroups(table); err == nil || !strings.Contains(err.Error(), "needs cgroup v1, and this machine has v2") {
			t.Errorf("%s: the error is %v", machine, err)
		}
	}
}
