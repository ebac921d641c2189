package lab

import (
	"slices"
	"testing"
)

func TestParseCgroups(t *testing.T) {
	got, err := parseCgroups("3:name=systemd:/\n2:memory:/jobs/a:b\n1:cpu,cpuacct:/\n0::/\n")
	want := []cgroup{{"name=systemd", "/"}, {"memory", "/jobs/a:b"}, {"cpu,cpuacct", "/"}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and the error %v, want %v", got, err, want)
	}
	if _, err := parseCgroups("1:name=systemd:/\n0::/user.slice\n"); err == nil {
		t.Error("a machine with its controllers in cgroup v2 was accepted")
	}
}
