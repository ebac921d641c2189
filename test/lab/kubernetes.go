package lab

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

const kubernetesVersion = "1.34.3"

var kubernetesPrograms = []string{
	"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-proxy", "kubelet", "kubectl",
}

func (l *Lab) installKubernetes() error {
	fill := downloadKubernetes
	if _, err := exec.LookPath("micromamba"); err == nil {
		fill = l.kubernetesFromConda
	}
	dir, err := Cached("kubernetes-"+kubernetesVersion, func(dir string) error { return fill(filepath.Join(dir, "env")) })
	if err != nil {
		return err
	}
	for _, name := range kubernetesPrograms {
		if err := os.Symlink(filepath.Join(dir, "env", "bin", name), l.Bin(name)); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) kubernetesFromConda(prefix string) error {
	var packages []string
	for _, part := range []string{"client", "node", "server"} {
		packages = append(packages, "kubernetes-"+part+"="+kubernetesVersion)
	}
	return l.fromConda(prefix, packages...)
}

func (l *Lab) fromConda(prefix string, packages ...string) error {
	args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--channel", "conda-forge"}
	return l.show("micromamba", append(args, packages...)...)
}

func downloadKubernetes(prefix string) error {
	if runtime.GOOS != "linux" {
		return errors.New("the Kubernetes servers are released for Linux only; install micromamba to take them from conda-forge")
	}
	bin := filepath.Join(prefix, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	for _, name := range kubernetesPrograms {
		url := fmt.Sprintf("https://dl.k8s.io/release/v%s/bin/linux/%s/%s", kubernetesVersion, runtime.GOARCH, name)
		say("downloading %s", url)
		if err := download(url, filepath.Join(bin, name)); err != nil {
			return err
		}
	}
	return nil
}

// download saves a program that matches the checksum published beside it.
func download(url, path string) error {
	checksum, err := readURL(url + ".sha256")
	if err != nil {
		return err
	}
	program, err := readURL(url)
	if err != nil {
		return err
	}
	digest := sha256.Sum256(program)
	if got, want := hex.EncodeToString(digest[:]), strings.TrimSpace(string(checksum)); got != want {
		return fmt.Errorf("%s has the checksum %s, not %s", url, got, want)
	}
	return os.WriteFile(path, program, 0o755)
}

func readURL(url string) ([]byte, error) {
	body, err := open(http.DefaultClient, url)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return io.ReadAll(body)
}
