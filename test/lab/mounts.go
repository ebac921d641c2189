package lab

import (
	"os"
	"path/filepath"
	"strings"
)

// kubeletSysctls are machine-wide settings that the kubelet overwrites unless they have these values.
var kubeletSysctls = map[string]string{
	"kernel/keys/root_maxbytes": "25000000",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
}

// nodeFolders are those in which a node's programs write, whatever their settings.
var nodeFolders = []string{"/run", "/var/lib/cni", "/var/lib/kubelet", "/var/log"}

// setUpMounts covers all that a node writes to outside the lab's folder. It runs inside the sandbox.
func setUpMounts() error {
	groups, err := ownCgroups()
	if err != nil {
		return err
	}
	lines := [][]string{{"mount", "-t", "sysfs", "sysfs", "/sys"}}
	for _, dir := range append([]string{cgroupRoot}, nodeFolders...) {
		lines = append(lines, []string{"mkdir", "-p", dir}, []string{"mount", "-t", "tmpfs", "tmpfs", dir})
	}
	for _, g := range groups {
		lines = append(lines, []string{"mkdir", g.mountPoint()},
			[]string{"mount", "-t", "cgroup", "-o", g.mountOptions(), "cgroup", g.mountPoint()})
	}
	// Volumes reach containers by mount propagation. unshare has already cut it off from the host.
	lines = append(lines, []string{"mount", "--make-rshared", "/"})
	if err := runAll(lines...); err != nil {
		return err
	}
	return maskSysctls()
}

// maskSysctls shows the kubelet the values that it wants, in plain files.
func maskSysctls() error {
	for name, value := range kubeletSysctls {
		mask := filepath.Join("/run", strings.ReplaceAll(name, "/", "."))
		if err := os.WriteFile(mask, []byte(value+"\n"), 0o644); err != nil {
			return err
		}
		if err := runAll([]string{"mount", "--bind", mask, filepath.Join("/proc/sys", name)}); err != nil {
			return err
		}
	}
	return nil
}
