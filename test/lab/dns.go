package lab

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	// CoreDNSImage runs CoreDNS with the container's arguments.
	CoreDNSImage = "lab.invalid/coredns:1"
	// OutsideName is the only name beyond the cluster's domain that its DNS knows. Nothing listens at OutsideAddress.
	OutsideName    = "www.outside.example"
	OutsideAddress = "192.0.2.1"

	coreDNSVersion = "1.8.4"
)

func (l *Lab) installCoreDNS() error {
	if _, err := exec.LookPath("micromamba"); err != nil {
		say("without micromamba there is no CoreDNS, so the node has no cluster DNS")
		return nil //nolint:nilerr // Only the tests of names need it, and Node.NoDNS tells them.
	}
	dir, err := Cached("coredns-"+coreDNSVersion, func(dir string) error {
		return l.fromConda(filepath.Join(dir, "env"), "coredns="+coreDNSVersion)
	})
	if err != nil {
		return err
	}
	return os.Symlink(filepath.Join(dir, "env", "bin", "coredns"), l.Bin("coredns"))
}

func (l *Lab) checkCoreDNS() error {
	if _, err := os.Stat(l.Bin("coredns")); err != nil {
		return errors.New("the lab takes CoreDNS from conda-forge: install micromamba")
	}
	return nil
}

func (n *Node) nameServer() string {
	if n.NoDNS != nil {
		return ""
	}
	return n.lab.Host
}

// startDNS runs the cluster's DNS as a process in the sandbox, which is ready sooner than a Pod.
func (n *Node) startDNS() error {
	if n.NoDNS != nil {
		return nil //nolint:nilerr // The node runs without.
	}
	listens := func() error {
		conn, err := net.Dial("tcp", net.JoinHostPort(n.nameServer(), "53"))
		if err != nil {
			return err
		}
		return conn.Close()
	}
	if _, err := n.lab.startServer(n.dir, "coredns", listens, "-conf", filepath.Join(n.dir, "Corefile")); err != nil {
		return err
	}
	return n.Import(Image{Name: CoreDNSImage, Files: map[string]string{"/coredns": n.lab.Bin("coredns")}, Entrypoint: []string{"/coredns"}})
}
