package lab

import (
	"os"
	"os/exec"
	"path/filepath"
)

// helms are the lab's programs helm and helm4.
var helms = map[string]string{"helm": "3.19.0", "helm4": "4.2.0"}

func (l *Lab) installHelm() error {
	for name, version := range helms {
		dir, err := Cached("helm-"+version, func(dir string) error {
			prefix := filepath.Join(dir, "env")
			if _, err := exec.LookPath("micromamba"); err == nil {
				return l.fromConda(prefix, "kubernetes-helm="+version)
			}
			return l.show("env", "CGO_ENABLED=0", "GOBIN="+filepath.Join(prefix, "bin"),
				"go", "install", "helm.sh/helm/v"+version[:1]+"/cmd/helm@v"+version)
		})
		if err != nil {
			return err
		}
		if err := os.Symlink(filepath.Join(dir, "env", "bin", "helm"), l.Bin(name)); err != nil {
			return err
		}
	}
	return nil
}
