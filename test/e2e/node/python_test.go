package node

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// launcher takes the image of Python.
const launcher = `
{apiVersion: v1, kind: ServiceAccount, metadata: {name: launcher}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: launcher}
rules:
- {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete]}
- {apiGroups: [""], resources: [pods/log], verbs: [get]}
- {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
- {apiGroups: [""], resources: [events], verbs: [list, watch]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: launcher},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: launcher}, subjects: [{kind: ServiceAccount, name: launcher}]}
---
apiVersion: v1
kind: Pod
metadata: {name: launcher}
spec:
  serviceAccountName: launcher
  restartPolicy: Never
  volumes: [{name: program, configMap: {name: launcher}}]
  containers:
  - name: python
    image: %s
    args: [/program/launcher.py, "` + lab.BusyboxImage + `"]
    volumeMounts: [{name: program, mountPath: /program}]`

// launcherFindings is what the program prints in a plain cluster.
const launcherFindings = `created: Pending
read at once: True
watched: ADDED Pending
started: Running True [True]
event: Started True
log: first
exec: told
log: second
patched: ['already_checked', 'component']
deleting: True
rest of the log: b''
gone: 404`

func pythonLaunchesATask(t *testing.T, up, down *harness.Side, image string) {
	up.Kubectl("create", "configmap", "launcher", "--from-file=testdata/launcher.py")
	up.Apply(fmt.Sprintf(launcher, image))
	logOnFailure(t, down, "pod/launcher")
	up.Await("pod/launcher", harness.Contains(".status.containerStatuses[0].state", "terminated"))
	harness.Equal(t, "what the program found", up.Kubectl("logs", "launcher"), launcherFindings)
	harness.Equal(t, "what is left in the cluster", down.Kubectl("get", "pods", "-o", "name"), "pod/launcher")
}
