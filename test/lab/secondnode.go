package lab

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Nodes returns all nodes of the cluster.
func (l *Lab) Nodes() []*Node {
	if l.secondNode == nil {
		return []*Node{l.Node}
	}
	return []*Node{l.Node, l.secondNode}
}

// startSecondNode gives the cluster another node, in network, mount and UTS namespaces within the sandbox's. Its only cable leads
// to the first node, so it has no route out either. It must start before any Pod, whose volumes it would keep mounted.
func (l *Lab) startSecondNode() (*Node, error) {
	n := &Node{lab: l, name: NodeName + "-2", dir: filepath.Join(l.Dir, "node-2"), address: "10.99.0.2", podCIDR: "10.244.1.0/24", NoDNS: l.Node.NoDNS}
	// A folder that exists only in the new mount namespace shows that all namespaces are there to be entered.
	const marker = "/run/second-node"
	holder := l.NewProcess(filepath.Join(l.Dir, "node-2.log"), "unshare", append([]string{"--net", "--mount", "--uts", "sh", "-ec",
		`for dir; do mount -t tmpfs tmpfs "$dir"; done; mount --make-rshared /; mkdir ` + marker + `; exec sleep infinity`, "lab-node"}, nodeFolders...)...)
	holder.ready = func() error {
		_, err := os.Stat(filepath.Join("/proc", strconv.Itoa(holder.PID()), "root", marker))
		return err
	}
	if err := holder.Start(); err != nil {
		return nil, err
	}
	pid := strconv.Itoa(holder.PID())
	n.enter = []string{"nsenter", "--net", "--mount", "--uts", "--target", pid}

	err := runAll(
		strings.Fields("ip link add node2 type veth peer name lab0 netns "+pid),
		strings.Fields("ip address add "+sandboxHost+" peer "+n.address+" dev node2"),
		strings.Fields("ip link set node2 up"),
		strings.Fields("ip route add "+n.podCIDR+" via "+n.address),
		n.command("hostname", n.name),
		n.command(strings.Fields("ip link set lo up")...),
		n.command(strings.Fields("ip address add "+n.address+"/24 dev lab0")...),
		n.command(strings.Fields("ip link set lab0 up")...),
		n.command(strings.Fields("ip route add default via "+sandboxHost)...),
	)
	if err != nil {
		return nil, err
	}
	if err := n.startContainerd(l.Cluster); err != nil {
		return nil, err
	}
	return n, n.join(l.Cluster)
}
