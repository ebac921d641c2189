package lab

import (
	"bytes"
	"embed"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"text/template"
)

const (
	// NodeName names the cluster's first node.
	NodeName = "lab-node"
	// BusyboxImage has a shell and the usual tools, and sleeps unless it is given a command.
	BusyboxImage = "lab.invalid/busybox:1"
	// KubectlImage is BusyboxImage with the stock kubectl.
	KubectlImage = "lab.invalid/kubectl:1"
)

//go:embed config
var nodeConfig embed.FS

// Node runs real containers, and enforces NetworkPolicies. It cannot pull: Import gives it images.
type Node struct {
	Kubelet *Process
	// NoDNS says why the cluster has no DNS and the node no CoreDNSImage. It is nil if they have.
	NoDNS error

	lab                         *Lab
	name, dir, address, podCIDR string
	// enter is what precedes a command that is to run on the node. It is empty for the first node.
	enter []string
}

func (l *Lab) startNode(c *Cluster) (*Node, error) {
	n := &Node{lab: l, name: NodeName, dir: filepath.Join(l.Dir, "node"), address: l.Host, podCIDR: "10.244.0.0/24", NoDNS: l.checkCoreDNS()}
	if err := n.startContainerd(c); err != nil {
		return nil, err
	}
	if err := n.startDNS(); err != nil {
		return nil, err
	}
	if _, err := l.startServer(n.dir, "kube-scheduler", nil, "--kubeconfig="+c.Kubeconfig, "--leader-elect=false", "--secure-port=0"); err != nil {
		return nil, err
	}
	return n, n.join(c)
}

// join starts the programs that make the node a part of the cluster.
func (n *Node) join(c *Cluster) error {
	kubeconfig := "--kubeconfig=" + c.Kubeconfig
	// The size of the connection table is a machine-wide setting, which 0 leaves alone.
	_, err := n.start(n.lab.Bin("kube-proxy"), nil, kubeconfig,
		"--cluster-cidr="+n.podCIDR, "--conntrack-max-per-core=0", "--oom-score-adj=0")
	if err != nil {
		return err
	}
	ready := func() error {
		_, err := Output(c.Kubectl("wait", "node/"+n.name, "--for=create", "--timeout=10s"))
		if err == nil {
			_, err = Output(c.Kubectl("wait", "node/"+n.name, "--for=condition=Ready", "--timeout=10s"))
		}
		return err
	}
	n.Kubelet, err = n.start(n.lab.Bin("kubelet"), ready, kubeconfig,
		"--config="+filepath.Join(n.dir, "kubelet.yaml"), "--node-ip="+n.address)
	if err != nil {
		return err
	}
	return n.enforcePolicies(kubeconfig)
}

// command returns the command line that runs a program on the node.
func (n *Node) command(line ...string) []string { return slices.Concat(n.enter, line) }

// start runs a server on the node.
func (n *Node) start(program string, ready func() error, args ...string) (*Process, error) {
	line := append(n.command(program), args...)
	p := n.lab.NewProcess(filepath.Join(n.dir, filepath.Base(program)+".log"), line[0], line[1:]...)
	p.ready = ready
	return p, p.Start()
}

// enforcePolicies runs kube-router for its firewall alone, which needs the Node to exist. It refuses a connection that
// no NetworkPolicy allows, so a test need not wait for a timeout.
func (n *Node) enforcePolicies(kubeconfig string) error {
	ready := func() error { return runAll(n.command("iptables", "--wait", "--list-rules", "KUBE-ROUTER-FORWARD")) }
	_, err := n.start(n.lab.Bin(kubeRouterServer.name), ready, kubeconfig,
		"--run-router=false", "--run-service-proxy=false", "--run-firewall=true", "--enable-cni=false", "--health-port=0",
		"--hostname-override="+n.name, "--service-cluster-ip-range="+serviceCIDR)
	return err
}

func (n *Node) startContainerd(c *Cluster) error {
	if err := n.writeConfig(c); err != nil {
		return err
	}
	ready := func() error { return runAll(n.command("ctr", "version")) }
	if _, err := n.start("containerd", ready, "--config="+filepath.Join(n.dir, "containerd.toml")); err != nil {
		return err
	}
	if err := n.Import(Image{Name: BusyboxImage}); err != nil {
		return err
	}
	return n.Import(Image{Name: KubectlImage, Files: map[string]string{"/bin/kubectl": n.lab.Bin("kubectl")}})
}

// Import builds an image and makes it available to Pods. Its tag must not be "latest", which is always pulled.
func (n *Node) Import(image Image) error {
	archive, err := image.archive()
	if err != nil {
		return err
	}
	return n.ImportArchive(archive)
}

// ImportArchive makes the images of an OCI or Docker archive available to Pods.
func (n *Node) ImportArchive(archive []byte) error {
	line := n.command("ctr", "--namespace=k8s.io", "images", "import", "-")
	cmd := n.lab.Command(line[0], line[1:]...)
	cmd.Stdin = bytes.NewReader(archive)
	_, err := Output(cmd)
	return err
}

func (n *Node) writeConfig(c *Cluster) error {
	var openFiles syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &openFiles); err != nil {
		return err
	}
	values := struct {
		Dir, SandboxImage, CNIBinDir, PodCIDR string
		Kubeconfig, NameServer                string
		OutsideName, OutsideAddress           string
		MaxOpenFiles                          uint64
	}{n.dir, BusyboxImage, cniBinDir, n.podCIDR, c.Kubeconfig, n.nameServer(), OutsideName, OutsideAddress, openFiles.Max}

	if err := os.Mkdir(n.dir, 0o755); err != nil {
		return err
	}
	for _, file := range template.Must(template.ParseFS(nodeConfig, "config/*")).Templates() {
		var text bytes.Buffer
		if err := file.Execute(&text, values); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(n.dir, file.Name()), text.Bytes(), 0o644); err != nil {
			return err
		}
	}
	return nil
}
