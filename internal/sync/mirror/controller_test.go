package mirror

import (
	"fmt"
	"testing"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/placement/placementtest"
	"github.com/kcp-syncer/syncer/internal/workspace"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

func list(items ...string) []string { return items }

// child is controlled by another object in the cluster.
func child(kind, name, parentKind, parent, more string) string {
	return fmt.Sprintf(`%s %s {metadata: {ownerReferences: [{apiVersion: apps/v1, kind: %s, name: %s, uid: cluster-%[4]s, controller: true}], %s}, status: {phase: Running}}`,
		kind, name, parentKind, parent, more)
}

func mirrorOf(kind, name, finalizers, more string) string {
	return fmt.Sprintf(`%s %s {metadata: {annotations: {kcp-syncer.dev/mirror: east/%[2]s/cluster-%[2]s}, finalizers: [kcp-syncer.dev/east, %s], %s}}`, kind, name, finalizers, more)
}

func run(t *testing.T, ref workspace.Ref, cases map[string]ct.Case) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := c.Start(t)
			ct.Reconcile(w, New(w.Views, w.Reporter, Peers{Confirm: w.Confirm, Deletions: w.Deleter, Fleet: placementtest.Start(t, w)}).Reconcile, ref)
		})
	}
}

func TestPod(t *testing.T) {
	set, pod := child("ReplicaSet", "set", "Deployment", "web", ""), child("Pod", "pod", "ReplicaSet", "set", "")
	web, setMirror, deleted := "Deployment web", mirrorOf("ReplicaSet", "set", "", ""), mirrorOf("Pod", "pod", "", ct.Deleting)
	const letGo = `upstream patch pods/pod {"metadata":{"finalizers":[]`
	shown := list("upstream apply pods/pod", `upstream status pods/pod {"phase":"Running"}`)
	run(t, ct.Ref("pods", "pod"), map[string]ct.Case{
		"is shown once":              {Upstream: list(web, setMirror), Copies: list(web), Cluster: list(set, pod), Writes: shown},
		"whatever else is forbidden": {Upstream: list(web, setMirror), Copies: list(web), Cluster: list(set, pod), Forbidden: "ingresses", Writes: shown},
		"waits for its parent":       {Upstream: list(web), Copies: list(web), Cluster: list(set, pod)},
		"stays while that is unread": {Upstream: list(web, setMirror, deleted), Copies: list(web), Cluster: list(set, pod), Forbidden: "replicasets", Err: "may not list"},
		"has gone":                   {Upstream: list(mirrorOf("Pod", "pod", "", "")), Writes: list(letGo, "upstream delete pods/pod")},
		"is deleted by a user":       {Upstream: list(web, setMirror, deleted), Copies: list(web), Cluster: list(set, pod), Writes: list("cluster delete pods/pod")},
		"is collected with its owner": {
			Upstream: list(web, setMirror, deleted), Unseen: list("-ReplicaSet set"), Copies: list(web), Cluster: list(set, pod), Writes: list(letGo),
		},
		"is the operator's":     {Upstream: list(setMirror, deleted), Cluster: list("ReplicaSet set", pod), Writes: list(letGo)},
		"has a ring for owners": {Upstream: list(setMirror), Cluster: list(child("ReplicaSet", "set", "ReplicaSet", "set", ""), pod)},
	})
}

func TestClaim(t *testing.T) {
	const (
		set      = `StatefulSet db {metadata: {creationTimestamp: "2026-01-02T00:00:00Z"}, spec: {volumeClaimTemplates: [{metadata: {name: data}}]}}`
		newer    = `pvc data-db-0 {metadata: {creationTimestamp: "2026-01-03T00:00:00Z"}}`
		older    = `pvc data-db-0 {metadata: {creationTimestamp: "2026-01-01T00:00:00Z"}}`
		labelled = `pvc data-db-0 {metadata: {labels: {kcp-syncer.dev/origin: ` + ct.Origin + `}}}`
		letGo    = `upstream patch persistentvolumeclaims/data-db-0 {"metadata":{"finalizers":[]`
	)
	shown, deleted := mirrorOf("pvc", "data-db-0", "", ""), mirrorOf("pvc", "data-db-0", "", ct.Deleting)
	run(t, ct.Ref("persistentvolumeclaims", "data-db-0"), map[string]ct.Case{
		"is marked, and shown": {
			Upstream: list(set), Copies: list(set), Cluster: list(newer),
			Writes: list(`cluster patch persistentvolumeclaims/data-db-0 {"metadata":{"labels":{"kcp-syncer.dev/origin"`, "upstream apply"),
		},
		"was there before":         {Upstream: list(set), Copies: list(set), Cluster: list(older)},
		"has only a mirror's word": {Upstream: list(shown), Cluster: list(older), Err: api.ReasonUnproven},
		"is not deleted on that":   {Upstream: list(deleted), Cluster: list(older), Writes: list(letGo)},
		"is deleted after its set": {Upstream: list(deleted), Cluster: list(labelled), Writes: list("cluster delete persistentvolumeclaims/data-db-0")},
		"is being backed up":       {Upstream: list(mirrorOf("pvc", "data-db-0", "example.com/backup", ct.Deleting)), Cluster: list(labelled), Writes: list("upstream apply")},
		"is left in a removal":     {Spec: api.Switches{Draining: true, Removing: true}, Upstream: list(shown), Cluster: list(labelled), Writes: list(letGo, "upstream delete")},
	})
}
