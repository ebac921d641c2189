package node

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/kcp-syncer/syncer/test/harness"
	"github.com/kcp-syncer/syncer/test/lab"
)

// The clients are built here, because nothing can be downloaded once the lab runs.
func init() {
	if lab.CheckNode() == nil {
		for _, build := range clientImages {
			_, _ = build() // importImage reports a failure.
		}
	}
}

// clientRights adds to the clerk's. The clients share its token, so all wait for the same renewal.
const clientRights = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: clients}
rules:
- {apiGroups: [""], resources: [configmaps, events], verbs: [list, watch, create, update, patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
- {apiGroups: [authentication.k8s.io], resources: [selfsubjectreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: clients}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: clients}
subjects: [{kind: ServiceAccount, name: clerk, namespace: shop}]`

// clientProgram takes a name and an image. The program writes the ID of its credential into the ConfigMap.
const clientProgram = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s, labels: {for: %[1]s}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      serviceAccountName: clerk
      terminationGracePeriodSeconds: 1
      containers:
      - name: app
        image: %[2]s
        env: [{name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]`

var clientImages = map[string]func() (lab.Image, error){"manager": lab.ManagerImage, "script": lab.ScriptImage}

func startClients(t *testing.T, env *harness.Env, s shop) {
	t.Helper()
	s.up.Apply(clientRights)
	for name, build := range clientImages {
		s.up.Apply(fmt.Sprintf(clientProgram, name, importImage(t, env, build)))
	}
}

// awaitClientsUseTheToken waits until kcp has seen the present token from each client, none of which may have
// restarted. On a slow machine that token can be renewed meanwhile.
func awaitClientsUseTheToken(t *testing.T, s shop) {
	t.Helper()
	for name := range clientImages {
		harness.EventuallyWithin(t, 2*harness.Patience, name+" uses the token", func() error {
			if seen, want := s.up.Get("configmap/"+name).Field(".data.credential"), credentialID(t, s.token()); seen != want {
				log, err := s.down.TryKubectl("logs", "deployment/"+name, "--tail=20")
				time.Sleep(2 * time.Second) // Each look starts two processes.
				return errors.Join(fmt.Errorf("kcp saw %q, not %q; its log:\n%s", seen, want, log), err)
			}
			return nil
		})
		pod := s.down.List("pods", "app="+name)[0]
		s.down.Await("pod/"+pod.GetName(), harness.Field(".status.containerStatuses[0].restartCount", "0"))
	}
	s.up.Expect("lease/manager", harness.Contains(".spec.holderIdentity", "manager-"), harness.Field(".spec.leaseTransitions", "0"))
}

func credentialID(t *testing.T, token string) string {
	t.Helper()
	var claims struct{ JTI string }
	payload, err := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[1])
	if err == nil {
		err = json.Unmarshal(payload, &claims)
	}
	if err != nil || claims.JTI == "" {
		t.Fatalf("the token has no ID: %v", err)
	}
	return "JTI=" + claims.JTI
}
