package node

import (
	"strings"
	"testing"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

func TestPodSeesUpstreamInItsVolumes(t *testing.T) {
	env := harness.New(t)
	env.StartAgent("--resources=pods")
	up := env.Place("shop")
	up.Apply(`
apiVersion: v1
kind: Pod
metadata: {name: shell}
spec:
  containers:
  - name: shell
    image: ` + lab.BusyboxImage + `
    volumeMounts: [{name: facts, mountPath: /facts}]
  volumes:
  - name: facts
    projected:
      sources:
      - configMap: {name: kube-root-ca.crt}
      - serviceAccountToken: {path: token, audience: vault}
      - downwardAPI:
          items:
          - {path: namespace, fieldRef: {fieldPath: metadata.namespace}}
          - {path: uid, fieldRef: {fieldPath: metadata.uid}}`)
	original := up.Await("pod/shell", harness.Condition("Ready", "True"))

	read := func(file string) string {
		return env.Mapped("shop").Kubectl("exec", "shell", "--", "cat", "/facts/"+file)
	}
	harness.Equal(t, "the namespace", read("namespace"), "shop")
	harness.Equal(t, "the UID", read("uid"), string(original.GetUID()))
	harness.Equal(t, "the CA", read("ca.crt"), strings.TrimSpace(string(env.Up.CA)))
	harness.Equal(t, "the token's subject", harness.ClaimsOf(t, read("token")).Subject, "system:serviceaccount:shop:default")
}
