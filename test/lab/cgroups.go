package lab

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

const cgroupRoot = "/sys/fs/cgroup"

// cgroup is a place in one hierarchy of cgroup v1.
type cgroup struct {
	// controllers is as in /proc/self/cgroup: "memory", "cpu,cpuacct" or "name=systemd".
	controllers string
	path        string
}

func (g cgroup) mountPoint() string {
	return filepath.Join(cgroupRoot, strings.TrimPrefix(g.controllers, "name="))
}

func (g cgroup) mountOptions() string {
	if strings.HasPrefix(g.controllers, "name=") {
		return "none," + g.controllers
	}
	return g.controllers
}

func ownCgroups() ([]cgroup, error) {
	table, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return nil, err
	}
	return parseCgroups(string(table))
}

func parseCgroups(table string) ([]cgroup, error) {
	var groups []cgroup
	usable := false
	for line := range strings.Lines(table) {
		if fields := strings.SplitN(strings.TrimSpace(line), ":", 3); len(fields) == 3 && fields[1] != "" {
			groups = append(groups, cgroup{controllers: fields[1], path: fields[2]})
			usable = usable || fields[1] == "memory"
		}
	}
	if !usable {
		return nil, errors.New("the lab's node needs cgroup v1, and this machine has v2")
	}
	return groups, nil
}

// makeCgroups makes a child of each of this process's cgroups, so that its limits bind the Pods too. The janitor
// removes them.
func makeCgroups(name string) (*janitor, []string, error) {
	groups, err := ownCgroups()
	if err != nil {
		return nil, nil, err
	}
	var dirs []string
	for _, g := range groups {
		dirs = append(dirs, filepath.Join(g.mountPoint(), g.path, name))
	}
	j, err := startJanitor(dirs...)
	if err != nil {
		return nil, nil, err
	}
	for _, dir := range dirs {
		if err := makeCgroup(dir); err != nil {
			j.finish()
			return nil, nil, err
		}
	}
	return j, dirs, nil
}

func makeCgroup(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	// A new cpuset is empty, and takes no process until it has CPUs and memory.
	for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
		inherited, err := os.ReadFile(filepath.Join(filepath.Dir(dir), file))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, file), inherited, 0o644)
		}
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}
