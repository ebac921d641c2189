package workload

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/pace"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement/placementtest"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/sync/mirror"
	"github.com/kcp-syncer/syncer/internal/sync/needs"
	"github.com/kcp-syncer/syncer/internal/sync/reports"
	"github.com/kcp-syncer/syncer/internal/sync/sweep"
	"github.com/kcp-syncer/syncer/internal/workspace"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

const (
	held    = `finalizers: [kcp-syncer.dev/east]`
	deleted = held + ", " + ct.Deleting
	moved   = held + `, labels: {kcp-syncer.dev/target: ""}`
	each    = `labels: {kcp-syncer.dev/placement: all}, annotations: {kcp-syncer.dev/placed: "east,west"}`

	mounts = `volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]`

	hold    = `patch deployments/web {"metadata":{"finalizers":["kcp-syncer.dev/east"]`
	release = `patch deployments/web {"metadata":{"finalizers":`
)

// web returns a Deployment with that metadata, and more fields in its PodSpec. It needs no token.
func web(metadata, podFields string) string {
	return fmt.Sprintf(`Deployment web {metadata: {%s}, spec: {template: {spec: {automountServiceAccountToken: false, containers: [{name: a}], %s}}}}`, metadata, podFields)
}

func list(items ...string) []string { return items }

func newController(t *testing.T, w *ct.World) *Controller {
	return Setup(t.Context(), w.Views, w.Reporter, Peers{
		Needs: w.Needs, Usage: w.Usage, Orphans: sweep.NewOrphans(logr.Discard()), Confirm: w.Confirm, Deletions: w.Deleter, Backlog: &mirror.Backlog{},
		Reports: reports.Setup(t.Context(), w.Views, w.Reporter, nil), Placer: placementtest.Start(t, w), Resolver: clusterDNS{w.Translator}, Rollouts: pace.NewGate[workspace.Ref](2, time.Minute).Line(t.Context(), nil),
	}).Controller
}

// clusterDNS is the Resolver of a workspace without a name server.
type clusterDNS struct{ translator *translate.Translator }

func (d clusterDNS) Translator(context.Context) (*translate.Translator, error) {
	return d.translator, nil
}
func (clusterDNS) OnSwitch(context.Context, func()) {}

func run(t *testing.T, ref workspace.Ref, cases map[string]ct.Case) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			w := c.Start(t)
			ct.Reconcile(w, newController(t, w).Reconcile, ref)
		})
	}
}

func TestDeployment(t *testing.T) {
	run(t, ct.Ref("deployments.apps", "web"), map[string]ct.Case{
		"goes down once": {Upstream: list(web("", "")), Writes: list("upstream "+hold, "cluster apply deployments/web")},
		"has its status go up": {
			Upstream: list(web(held, "")), Copies: list("Deployment web {status: {replicas: 2}}"),
			Writes: list("cluster apply deployments/web", `upstream status deployments/web {"replicas":2}`),
		},
		"is placed elsewhere":      {Upstream: list(web(`labels: {kcp-syncer.dev/target: west}`, ""))},
		"waits for its namespace":  {Upstream: list(web("", "")), Outcomes: map[string]error{"namespaces": queue.ErrWaiting}, Err: "waiting"},
		"shares its failure":       {Upstream: list(web("", "")), Outcomes: map[string]error{"namespaces": queue.Problemf("Limit", "no")}, Err: "Limit"},
		"but not a harmless one":   {Upstream: list(web(held, "")), Outcomes: map[string]error{"namespaces": needs.Harmless{Err: io.EOF}}, Writes: list("cluster apply")},
		"waits for its claim":      {Upstream: list(web("", mounts), `pvc data {metadata: {labels: {kcp-syncer.dev/target: west}}}`), Err: "places it elsewhere"},
		"waits for the other":      {Upstream: list(web(`finalizers: [kcp-syncer.dev/west]`, "")), Err: api.ReasonHeld},
		"lacks its account":        {Upstream: list(web("", "serviceAccountName: clerk")), Err: "create it"},
		"is ahead of its account":  {Upstream: list(web("", "serviceAccountName: clerk")), Unseen: list("ServiceAccount clerk"), Err: "a cache is behind"},
		"is ahead of kcp":          {Upstream: list(web("", ""), "-ServiceAccount default"), Err: "kcp has yet to make"},
		"has a stranger's name":    {Upstream: list(web(held, "")), Cluster: list("Deployment web"), Err: api.ReasonNameTaken},
		"has a stranger namespace": {Upstream: list(web(held, "")), Cluster: list("Namespace shop"), Err: "a cache is behind"},
		"may not be listed":        {Upstream: list(web("", "")), Forbidden: "deployments", Err: "may not list deployments.apps"},
		"needs no other list":      {Upstream: list(web(held, "")), Forbidden: "horizontalpodautoscalers", Writes: list("cluster apply deployments/web")},

		"runs in two clusters, and names a claim in the other": {
			Upstream: list(web(each+", finalizers: [kcp-syncer.dev/east, kcp-syncer.dev/west]", mounts), `pvc data {metadata: {finalizers: [kcp-syncer.dev/west]}}`),
			Copies:   list("Deployment web"), Writes: list("cluster delete deployments/web"),
		},

		"is deleted":         {Upstream: list(web(deleted, "")), Copies: list("Deployment web"), Writes: list("cluster delete deployments/web")},
		"is let go after it": {Upstream: list(web(deleted, "")), Writes: list("upstream " + release + "[]")},
		"is being backed up while its Namespace waits for a Placement's choice": {
			Upstream: list("Namespace shop {metadata: {labels: {kcp-syncer.dev/placement: eu}}}", web(`finalizers: [kcp-syncer.dev/east, example.com/backup], `+ct.Deleting, "")),
			Copies:   list("Deployment web"),
		},
		"is being backed up": {Upstream: list(web(`finalizers: [kcp-syncer.dev/east, example.com/backup], `+ct.Deleting, "")), Copies: list("Deployment web")},
		"is being backed up, and was deleted in the foreground": {
			Upstream: list(web(`finalizers: [kcp-syncer.dev/east, example.com/backup, foregroundDeletion], `+ct.Deleting, "")), Copies: list("Deployment web"),
			Writes: list(`upstream patch deployments/web {"metadata":{"annotations":{"kcp-syncer.dev/deleted-with":"upstream-web/Foreground"`),
		},
		"is moved":                {Upstream: list(web(moved, "")), Copies: list("Deployment web"), Writes: list("cluster delete deployments/web")},
		"may not be able to move": {Upstream: list(web(held+`, labels: {kcp-syncer.dev/target: west}`, "")), Copies: list("Deployment web"), Err: "waiting"},
		"was moved back":          {Upstream: list(web(moved, "")), Copies: list("Deployment web"), Unseen: list(web(held, "")), Err: "a cache is behind"},
		"is moved in a pause":     {Spec: api.Switches{Paused: true}, Upstream: list(web(moved, "")), Copies: list("Deployment web")},
		"is absent":               {Copies: list("Deployment web")},
		"goes with its CRD": {
			Upstream: list(web(deleted, ""), "CustomResourceDefinition deployments.apps {metadata: {"+ct.Deleting+"}}"), Copies: list("Deployment web"),
			Writes: list("upstream " + release + "[]"),
		},
		"goes with its workspace": {
			Upstream: list(web(deleted, ""), "LogicalCluster cluster {metadata: {"+ct.Deleting+"}}"), Copies: list("Deployment web"),
			Writes: list("upstream " + release + "[]"),
		},
		"goes before its Namespace is seen": {
			Upstream: list(web(deleted, ""), "Namespace shop {metadata: {"+ct.Deleting+"}}"), Outcomes: map[string]error{"namespaces": queue.ErrWaiting},
			Err: "a cache is behind",
		},
		"was made anew": {
			Upstream: list(web("", "")), Copies: list("Deployment web {metadata: {annotations: {kcp-syncer.dev/upstream-uid: earlier}}}"),
			Writes: list("upstream "+hold, "cluster apply deployments/web"),
		},
	})
}

func TestJob(t *testing.T) {
	const started = `Job once {metadata: {` + held + `, annotations: {kcp-syncer.dev/started: upstream-once}}}`
	run(t, ct.Ref("jobs.batch", "once"), map[string]ct.Case{
		"is marked as started": {
			Upstream: list("Job once {metadata: {" + held + "}}"),
			Writes:   list("cluster apply jobs/once", `upstream patch jobs/once {"metadata":{"annotations":{"kcp-syncer.dev/started"`),
		},
		"has lost its copy": {Upstream: list(started), Writes: list(`upstream status jobs/once {"conditions"`, `upstream patch jobs/once {"metadata":{"finalizers":[]`)},
		"is being stopped": {
			Upstream: list(started), Copies: list("Job once {metadata: {" + deleted + "}}"),
			Writes: list(`upstream status jobs/once {"conditions"`, `cluster patch jobs/once {"metadata":{"finalizers":[]`),
		},
	})
}

func TestStatefulSetMarksOnlyItsOwnClaims(t *testing.T) {
	const (
		set   = `StatefulSet db {metadata: {creationTimestamp: "2026-01-02T00:00:00Z", %s}, spec: {replicas: 2, volumeClaimTemplates: [{metadata: {name: data}}]}}`
		older = `pvc data-db-0 {metadata: {creationTimestamp: "2026-01-01T00:00:00Z"}}`
		own   = `pvc data-db-1 {metadata: {creationTimestamp: "2026-01-02T00:00:00Z", %s}, spec: {volumeName: disk}}`
		tidy  = `StatefulSet db {metadata: {finalizers: [kcp-syncer.dev/east, %s], ` + ct.Deleting + `}, spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}`
	)
	labelled := fmt.Sprintf(own, "labels: {kcp-syncer.dev/origin: "+ct.Origin+"}")
	run(t, ct.Ref("statefulsets.apps", "db"), map[string]ct.Case{
		"before it goes": {
			Upstream: list(fmt.Sprintf(set, moved)), Copies: list(fmt.Sprintf(set, "")), Cluster: list(older, fmt.Sprintf(own, "")),
			Writes: list(`cluster patch persistentvolumeclaims/data-db-1 {"metadata":{"labels"`, "cluster delete statefulsets/db"),
		},
		"and deletes them if it was deleted with that policy": {
			Upstream: list(fmt.Sprintf(tidy, "foregroundDeletion")), Copies: list(fmt.Sprintf(set, "")), Cluster: list(older, labelled),
			Writes: list("cluster delete persistentvolumeclaims/data-db-1", "cluster delete statefulsets/db"),
		},
		"but not one that has never had a Pod of this set, or has another owner": {
			Upstream: list(fmt.Sprintf(tidy, "foregroundDeletion")), Copies: list(fmt.Sprintf(set, "")),
			Cluster: list(strings.Replace(labelled, "db-1", "db-2", 1), strings.Replace(labelled, "labels:", "ownerReferences: [{uid: another}], labels:", 1)),
			Writes:  list("cluster delete statefulsets/db"),
		},
		"also when only the record tells how": {
			Upstream: list(strings.Replace(fmt.Sprintf(tidy, ""), "metadata: {", "metadata: {annotations: {kcp-syncer.dev/deleted-with: upstream-db/Foreground}, ", 1)),
			Copies:   list(fmt.Sprintf(set, "")), Cluster: list(labelled),
			Writes: list("cluster delete persistentvolumeclaims/data-db-1", "cluster delete statefulsets/db"),
		},
		"replaces an orphan that an update would scale down": {
			Upstream: list(`StatefulSet db {spec: {replicas: 1, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}`),
			Copies:   list(fmt.Sprintf(set, "annotations: {kcp-syncer.dev/upstream-uid: earlier}")), Writes: list("cluster delete statefulsets/db"),
		},
		"but not if its Pods are orphaned": {
			Upstream: list(fmt.Sprintf(tidy, "orphan")), Copies: list(fmt.Sprintf(set, "")), Cluster: list(labelled), Writes: list("cluster delete statefulsets/db"),
		},
		"nor if that cannot be told": {
			Upstream: list(fmt.Sprintf(tidy, "")), Copies: list(fmt.Sprintf(set, "")), Cluster: list(labelled), Writes: list("cluster delete statefulsets/db"),
		},
		"when it comes back": {
			Upstream: list(fmt.Sprintf(set, held)), Cluster: list("pvc data-db-0 {metadata: {annotations: {kcp-syncer.dev/retained: east}}}"),
			Writes: list(`cluster patch persistentvolumeclaims/data-db-0 {"metadata":{"annotations":{"kcp-syncer.dev/retained":null}}}`, "cluster apply statefulsets/db"),
		},
		"when it has gone": {
			Upstream: list(fmt.Sprintf(set, moved)), Cluster: list(older, labelled),
			Writes: list(`cluster patch persistentvolumeclaims/data-db-1 {"metadata":{"annotations":{"kcp-syncer.dev/retained":"east"`,
				`upstream patch statefulsets/db {"metadata":{"annotations":{"kcp-syncer.dev/retained":"east"`),
		},
	})
}

func TestClaim(t *testing.T) {
	const (
		shop   = `Namespace shop {metadata: {` + each + `}}`
		inWest = `finalizers: [kcp-syncer.dev/west]`
	)
	taken := list("upstream patch persistentvolumeclaims/data", "cluster apply persistentvolumeclaims/data")
	run(t, ct.Ref("persistentvolumeclaims", "data"), map[string]ct.Case{
		"is deleted": {Upstream: list("pvc data {metadata: {" + deleted + "}}"), Copies: list("pvc data"), Writes: list("cluster delete")},
		"was exported from a cluster": {
			Upstream: list(`pvc data {metadata: {finalizers: [kcp-syncer.dev/east, kubernetes.io/pvc-protection], ` + ct.Deleting + `}}`),
			Writes:   list(`upstream patch persistentvolumeclaims/data {"metadata":{"finalizers":[]`),
		},
		"was exported, and moves": {
			Upstream: list(`pvc data {metadata: {finalizers: [kcp-syncer.dev/east, kubernetes.io/pvc-protection], labels: {kcp-syncer.dev/target: ""}}}`),
			Writes:   list(`upstream patch persistentvolumeclaims/data {"metadata":{"finalizers":[]`),
		},
		"follows a workload away":                     {Upstream: list("pvc data", web(`labels: {kcp-syncer.dev/target: west}`, mounts))},
		"follows one to another of its clusters":      {Upstream: list("pvc data", web(each+", "+inWest, mounts))},
		"follows one to another of their Namespace's": {Upstream: list(shop, "pvc data", web(inWest, mounts))},
		"comes ahead of one that no cluster has":      {Upstream: list(shop, "pvc data", web("", mounts)), Writes: taken},
		"comes ahead of one that is moving here":      {Upstream: list("pvc data", web(inWest, mounts)), Writes: taken},
	})
}

func TestSecretThatUpstreamLacks(t *testing.T) {
	ref := ct.Ref("secrets", "key")
	copies := list("Secret key", web("", `volumes: [{name: key, secret: {secretName: key}}]`))
	for name, c := range map[string]struct {
		ct.Case
		listed, due bool
	}{
		"was deleted":             {ct.Case{Copies: copies, Writes: list("cluster delete secrets/key")}, false, false},
		"and then made again":     {ct.Case{Copies: copies, Unseen: list("Secret key"), Err: "a cache is behind"}, false, false},
		"went with its workspace": {ct.Case{Copies: copies, Upstream: list("LogicalCluster cluster {metadata: {" + ct.Deleting + "}}")}, false, false},
		"is not in a list":        {ct.Case{Copies: copies}, true, false},
		"has had its grace":       {ct.Case{Copies: copies, Writes: list("cluster delete secrets/key")}, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := c.Start(t)
			workloads := newController(t, w)
			for _, uid := range []types.UID{"upstream-key", "one that was never copied"} {
				w.Resources.Upstream.Notify(workspace.ResourceChange{Resource: w.Resources.Get("secrets"), Change: workspace.Change{
					Namespace: "shop", Change: watch.Change{Before: &watch.Object{Namespace: "shop", Name: "key", UID: uid}, Listed: c.listed},
				}})
			}
			if c.due {
				workloads.orphans.Set(ref, true)
				workloads.orphans.MakeDue(ref)
			}
			ct.Reconcile(w, workloads.Reconcile, ref)
		})
	}
}

func TestDeploymentThatAWatchReportsGone(t *testing.T) {
	for name, c := range map[string]struct {
		last   watch.Object
		writes []string
	}{
		"as it got the finalizer":     {watch.Object{Finalizers: list("kcp-syncer.dev/east")}, list("cluster delete deployments/web")},
		"after that was forced off":   {},
		"because that was forced off": {last: watch.Object{Finalizers: list("kcp-syncer.dev/east"), Deleting: true}},
	} {
		t.Run(name, func(t *testing.T) {
			w := ct.Case{Copies: list("Deployment web"), Writes: c.writes}.Start(t)
			workloads, ref := newController(t, w), ct.Ref("deployments.apps", "web")
			c.last.Namespace, c.last.Name, c.last.UID = "shop", "web", "upstream-web"
			w.Resources.Upstream.Notify(workspace.ResourceChange{Resource: w.Resources.Get(ref.Resource), Change: workspace.Change{
				Namespace: "shop", Change: watch.Change{Before: &c.last},
			}})
			ct.Reconcile(w, workloads.Reconcile, ref)
		})
	}
}

func TestDependencyIsNotUnusedWhileAKindIsUnpublished(t *testing.T) {
	for unpublished, wantUnused := range map[string]bool{"": true, "deployments.apps": false} {
		var since needs.UnusedSince
		w := ct.Case{Copies: list("Secret key"), Unpublished: unpublished}.Start(t)
		_, _, err := w.Usage.InUse(t.Context(), ct.Ref("secrets", "key"), &since)
		if unused := since != (needs.UnusedSince{}); err != nil || unused != wantUnused {
			t.Errorf("with %q unpublished, unused is %v (%v)", unpublished, unused, err)
		}
	}
}

func TestThePauseAfterARestoreTellsAnAdoptionFromAReplacement(t *testing.T) {
	const set = `StatefulSet db {metadata: {%s}, spec: {replicas: %d, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}}}`
	for replicas, want := range map[int]string{2: api.PendingChange, 1: api.PendingReplace} {
		w := ct.Case{
			Spec:     api.Switches{Paused: true},
			Upstream: list("SyncTarget east {metadata: {annotations: {"+api.AnnotationRestorePending+": found}}}", fmt.Sprintf(set, "", replicas)),
			Copies:   list(fmt.Sprintf(set, "annotations: {kcp-syncer.dev/upstream-uid: earlier}", 2)),
		}.Start(t)
		c := newController(t, w)
		ct.Reconcile(w, c.Reconcile, ct.Ref("statefulsets.apps", "db"))
		if got := c.pending.List(); len(got) != 1 || got[0].Action != want {
			t.Errorf("with %d replicas, got %+v, want %s", replicas, got, want)
		}
	}
}
