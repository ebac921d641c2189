package lab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

const kubernetesVersion = "1.34.3"

func (l *Lab) installKubernetes(withNode bool) error {
	programs := []string{"kube-apiserver", "kube-controller-manager", "kubectl"}
	if withNode {
		programs = append(programs, "kube-scheduler", "kube-proxy", "kubelet")
	}
	install := kubernetesFromRelease
	if _, err := exec.LookPath("micromamba"); err == nil {
		install = l.kubernetesFromConda
	}
	for _, name := range programs {
		path, err := install(name)
		if err != nil {
			return err
		}
		if err := os.Symlink(path, l.Bin(name)); err != nil {
			return err
		}
	}
	return nil
}

// kubernetesFromConda installs all programs at its first call, since the servers' package depends on the node's.
func (l *Lab) kubernetesFromConda(name string) (path string, err error) {
	dir, err := Cached("kubernetes-"+kubernetesVersion, func(dir string) error {
		return l.fromConda(filepath.Join(dir, "env"),
			"kubernetes-client="+kubernetesVersion, "kubernetes-node="+kubernetesVersion, "kubernetes-server="+kubernetesVersion)
	})
	return filepath.Join(dir, "env", "bin", name), err
}

func (l *Lab) fromConda(prefix string, packages ...string) error {
	return l.show("micromamba", condaArgs(prefix, packages)...)
}

func condaArgs(prefix string, packages []string) []string {
	return append([]string{"create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge"}, packages...)
}

func kubernetesFromRelease(name string) (path string, err error) {
	if runtime.GOOS != "linux" {
		return "", errors.New("the Kubernetes servers are released for Linux only; install micromamba to take them from conda-forge")
	}
	dir, err := Cached(name+"-"+kubernetesVersion, func(dir string) error {
		return download(fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/linux/%s/%s", kubernetesVersion, runtime.GOARCH, name), filepath.Join(dir, name))
	})
	return filepath.Join(dir, name), err
}
