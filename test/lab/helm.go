package lab

import (
	"os"
	"os/exec"
	"path/filepath"
)

const helmVersion = "3.19.0"

func (l *Lab) installHelm() error {
	dir, err := Cached("helm-"+helmVersion, func(dir string) error {
		prefix := filepath.Join(dir, "env")
		if _, err := exec.LookPath("micromamba"); err == nil {
			return l.fromConda(prefix, "kubernetes-helm="+helmVersion)
		}
		return l.show("env", "CGO_ENABLED=0", "GOBIN="+filepath.Join(prefix, "bin"),
			"go", "install", "helm.sh/helm/v3/cmd/helm@v"+helmVersion)
	})
	if err != nil {
		return err
	}
	return os.Symlink(filepath.Join(dir, "env", "bin", "helm"), l.Bin("helm"))
}
