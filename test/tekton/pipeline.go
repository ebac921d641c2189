package tekton

import (
	_ "embed"
	"fmt"
	"os"

	"github.com/kcp-syncer/syncer/test/lab"
)

// Pipeline holds a Pipeline and its run, both named "order". One task hands the other a result and a file.
//
//go:embed pipeline.yaml
var Pipeline string

// Volume returns a PersistentVolume for the claim of Pipeline, since the lab has no provisioner.
func Volume(l *lab.Lab) (string, error) {
	dir, err := os.MkdirTemp(l.Dir, "volume-")
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(`
apiVersion: v1
kind: PersistentVolume
metadata: {name: tekton}
spec:
  storageClassName: tekton
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Mi}
  hostPath: {path: %q}`, dir), os.Chmod(dir, 0o777)
}
