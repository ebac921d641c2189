package placement_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/placement"
	"github.com/kcp-syncer/syncer/internal/placement/placementtest"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/workspace"
	ct "github.com/kcp-syncer/syncer/internal/workspace/workspacetest"
)

// These tests run the agent of east against servers in memory, on a clock that starts at midnight on 1 January 2000 and moves only
// while everything waits.

const (
	held      = "finalizers: [kcp-syncer.dev/east]"
	heldThere = "finalizers: [kcp-syncer.dev/west]"
	toWest    = "Namespace shop {metadata: {labels: {kcp-syncer.dev/target: west}}}"
	web       = "Deployment web {metadata: {" + held + "}}"
	webThere  = "Deployment web {metadata: {" + heldThere + "}}"
	failover  = "Placement eu {spec: {failoverAfter: 2m, clusters: [{selector: {matchExpressions: [{key: far, operator: DoesNotExist}]}}]}}"
)

func list(items ...string) []string { return items }

// cluster is a SyncTarget whose agent has just sent a heartbeat, and sends no other by itself.
func cluster(name, metadata string) string {
	return fmt.Sprintf(`SyncTarget %s {metadata: {%s}, status: {protocol: 1, lastHeartbeatTime: "2000-01-01T00:00:00Z", placement: {takesPart: true,
  syncs: [deployments.apps, statefulsets.apps, cronjobs.batch, jobs.batch, persistentvolumeclaims]}}}`, name, metadata)
}

var west = cluster("west", "")

func placedOn(choice string) string {
	return `Namespace shop {metadata: {labels: {kcp-syncer.dev/placement: eu}, annotations: {kcp-syncer.dev/placed: "` + choice + `"}}}`
}

func moving(phase marks.Phase) string {
	return fmt.Sprintf(`Namespace shop {metadata: {labels: {kcp-syncer.dev/target: west}, annotations: {kcp-syncer.dev/moves: '%s'}}}`,
		marks.Moves{{From: "east", To: "west", Phase: phase, Resources: list("deployments.apps")}})
}

type world struct {
	*ct.World
	placer *placement.Placer
	t      *testing.T
}

// step is what happens, how long the agent then works, and a part of what state must say afterwards.
type step struct {
	do   func(world)
	wait time.Duration
	want string
}

// state words the Namespace's marks, where its Deployment web is to run, and the Namespace's Warning.
func (w world) state() string {
	namespace := w.Upstream.Namespaces.Get("", "shop")
	placed, _ := namespace.Mark(api.AnnotationPlaced)
	moves, _ := namespace.Mark(api.AnnotationMoves)
	reason, message := w.Reporter.Remarks.Get(workspace.NamespaceRef("shop"))
	return fmt.Sprintf("placed=%s move=%s web=%s warning=%s: %s", placed, marks.ParseMoves(moves).From("east").Phase, w.locateWeb(), reason, message)
}

func (w world) locateWeb() string {
	r := w.Resources.Get("deployments.apps")
	original := r.Upstream.Get("shop", "web")
	if original == nil {
		return "absent"
	}
	switch location, err := w.placer.Locate(w.t.Context(), r, original, w.Upstream.Namespaces.Get("", "shop")); {
	case errors.Is(err, queue.ErrWaiting):
		return "undecided"
	case err != nil:
		return err.Error()
	case location.Label.Includes("east"):
		return "here"
	}
	return "elsewhere"
}

func (w world) annotate(client apply.Client, namespace, name, key, value string) {
	if _, err := client.Annotate(w.t.Context(), client.Get(namespace, name), key, value); err != nil {
		w.t.Fatal(err)
	}
}

// accept does what the agent of west would.
func accept(w world) {
	text, _ := w.Upstream.Namespaces.Get("", "shop").Mark(api.AnnotationMoves)
	w.annotate(w.Upstream.Namespaces, "", "shop", api.AnnotationMoves, strings.Replace(text, "Asked", "Accepted", 1))
}

func TestController(t *testing.T) {
	const cronJob = "CronJob report {metadata: {" + held + "}}"
	draining := api.Switches{Draining: true}
	for name, c := range map[string]struct {
		ct.Case
		steps []step
	}{
		"a move starts when it is accepted": {ct.Case{Upstream: list(west, toWest, web)}, []step{
			{nil, time.Second, "move=Asked web=here warning=:"},
			{accept, time.Second, "move=Started web=elsewhere warning=:"},
		}},
		"and never for an agent that has just died": {ct.Case{Upstream: list(west, toWest, web)}, []step{
			{nil, 10 * time.Second, "move=Asked web=here warning=MoveBlocked: it keeps running here, since the cluster west has not accepted it"},
			{nil, api.DeadAfter, "move= web=here warning=MoveBlocked: it keeps running here, since the cluster west has no running agent"},
		}},
		"a restart goes on with a move that has started": {ct.Case{Upstream: list(west, moving(marks.Started), web)}, []step{
			{nil, time.Second, "move=Started web=elsewhere"},
			{nil, api.DeadAfter, "move= web=here"},
		}},
		"and asks again after an old acceptance": {ct.Case{Upstream: list(west, moving(marks.Accepted), web)}, []step{{nil, time.Second, "move=Asked web=here"}}},
		"a move that is over is forgotten":       {ct.Case{Upstream: list(west, moving(marks.Started), webThere)}, []step{{nil, time.Second, "move= web=elsewhere"}}},
		"a drain changes the choice when it is accepted": {ct.Case{Spec: draining, Upstream: list(west, "Placement eu", placedOn("east"), web)}, []step{
			{nil, time.Second, "placed=east move=Asked web=here"},
			{accept, time.Second, "placed=west move=Started web=elsewhere"},
		}},

		"nothing moves without the right to list Placements": {ct.Case{Upstream: list(west, toWest, web), Unlisted: "placements"}, []step{
			{nil, 10 * time.Second, "move= web=here warning=MoveBlocked: it keeps running here, since the agent cannot see the other clusters"},
		}},
		"or a synced resource": {ct.Case{Upstream: list(west, toWest, web), Unlisted: "services"}, []step{
			{nil, 10 * time.Second, "move= web=here warning=MoveBlocked: it keeps running here, since services does not sync now"},
		}},
		"a Job pins a relabelled Namespace": {ct.Case{Upstream: list(west, toWest, web, "Job once {metadata: {"+held+"}}"), Copies: list("Job once")}, []step{
			{nil, 10 * time.Second, "move= web=here warning=MoveBlocked: it keeps running here, since jobs.batch/once has yet to finish"},
		}},
		"but not one that never started": {ct.Case{Upstream: list(west, toWest, web, "Job once {metadata: {"+held+"}}")}, []step{{nil, time.Second, "move=Asked"}}},
		"a CronJob's Job pins a drain": {ct.Case{
			Spec: draining, Upstream: list(west, "Placement eu", placedOn("east"), web, cronJob), Copies: list("CronJob report"),
			Cluster: list("Job report-1 {metadata: {ownerReferences: [{uid: cluster-report, controller: true}]}}"),
		}, []step{{nil, 10 * time.Second, "placed=east move= web=here warning=MoveBlocked: it keeps running here, since the Job report-1 of cronjobs.batch/report"}}},
		"also one that only its status shows": {ct.Case{
			Upstream: list(west, toWest, web, cronJob), Copies: list("CronJob report {status: {active: [{kind: Job, name: report-2}]}}"),
		}, []step{{nil, 10 * time.Second, "move= web=here warning=MoveBlocked: it keeps running here, since the Job report-2"}}},
		"but not one that has finished": {ct.Case{
			Upstream: list(west, toWest, web, cronJob), Copies: list("CronJob report"),
			Cluster: list(`Job report-1 {metadata: {ownerReferences: [{uid: cluster-report, controller: true}]}, status: {conditions: [{type: Complete, status: "True"}]}}`),
		}, []step{{nil, time.Second, "move=Asked"}}},

		"a failover waits for its time, whatever became of other clusters": {ct.Case{
			Upstream: list(west, cluster("north", "labels: {far: away}"), failover, placedOn("west"), webThere),
		}, []step{
			{nil, 2*time.Minute - 2*time.Second, "placed=west move= web=elsewhere warning=:"},
			{nil, 5 * time.Second, "placed=east;lost=west move= web=here warning=FailedOver"},
		}},
		"and is told when most of its own clusters look dead": {ct.Case{Upstream: list(west, cluster("north", ""), failover, placedOn("west"), webThere)}, []step{
			{nil, 3 * time.Minute, "placed=west move= web=elsewhere warning=FailoverBlocked"},
		}},
		"or when the lost cluster may have data": {ct.Case{Upstream: list(west, failover, placedOn("west"), webThere, "pvc data {metadata: {"+heldThere+"}}")}, []step{
			{nil, 3 * time.Minute, "since its data is there, in a claim"},
		}},
		"an agent that starts counts the silence anew": {ct.Case{Upstream: list(strings.Replace(west, "2000", "1999", 1), failover, placedOn("west"), webThere)}, []step{
			{nil, time.Minute, "placed=west move= web=elsewhere"},
			{nil, time.Minute + 5*time.Second, "placed=east;lost=west"},
		}},

		"a unit starts when its data is given up": {ct.Case{
			Upstream: list("Placement eu", placedOn(""), "StatefulSet db {metadata: {annotations: {kcp-syncer.dev/retained: west}}}"),
		}, []step{
			{nil, time.Minute, "warning=NotPlaced: it waits, since no cluster qualifies: it must go to its data in west"},
			{func(w world) {
				w.annotate(w.Resources.Get("statefulsets.apps").Upstream, "shop", "db", api.AnnotationRetained, "")
			}, time.Second, "placed=east move= web=absent warning=:"},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := start(t, c.Case)
				for i, s := range c.steps {
					if s.do != nil {
						s.do(w)
					}
					w.state() // As syncing would, this asks for a decision where one is missing.
					time.Sleep(s.wait)
					if got := w.state(); !strings.Contains(got, s.want) {
						t.Fatalf("after step %d:\n got %q\nwant %q", i+1, got, s.want)
					}
				}
			})
		})
	}
}

// start runs the agent until the test ends. The servers in memory have silent watches, so the agent's own writes are passed on to the fleet.
func start(t *testing.T, c ct.Case) world {
	w := world{World: c.Start(t), t: t}
	w.placer = placementtest.Start(t, w.World)
	w.Target.Client.OnChange(t.Context(), w.Target.Changed, func(change watch.Change) { placement.ShowSyncTarget(w.placer, change) })
	go w.Reporter.Run(t.Context())
	return w
}

func TestAReplacedObjectGetsItsChoiceBackFromItsCopy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, ct.Case{
			Upstream: list(west, "Placement eu {spec: {mode: Split}}", "Deployment web {metadata: {labels: {kcp-syncer.dev/placement: eu}}}"),
			Copies:   list(`Deployment web {metadata: {annotations: {kcp-syncer.dev/placed: "west=1,east=1"}}}`),
		})
		time.Sleep(time.Second)
		if got, _ := w.Resources.Get("deployments.apps").Upstream.Get("shop", "web").Mark(api.AnnotationPlaced); got != "west=1,east=1" {
			t.Errorf("the choice is %q", got)
		}
	})
}

func TestANamespaceThatHasLostItsLabelStaysAsTheCopiesShow(t *testing.T) {
	const (
		bare   = "Namespace shop"
		shares = `Deployment web {metadata: {annotations: {kcp-syncer.dev/placed: "east=3,west=1"}}}`
	)
	placed := "Namespace shop {metadata: {labels: {" + api.NamespaceLabelPrefix + "placement-" + origin.Digest(api.LabelPlacement) + ": eu}}}"
	for name, c := range map[string]struct {
		ct.Case
		want string
	}{
		"with its shares":         {ct.Case{Upstream: list(west, bare, "Deployment web"), Copies: list(placed, shares)}, "east=3,west=1"},
		"a second time":           {ct.Case{Upstream: list(bare, web), Copies: list("Namespace shop {metadata: {annotations: {kcp-syncer.dev/stays: east}}}")}, "east"},
		"not if it never had one": {ct.Case{Upstream: list(bare, web)}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := c.Start(t)
			err := placementtest.Start(t, w).PlaceNamespace(t.Context(), w.Upstream.Namespaces.Get("", "shop"))
			if got, _ := w.Upstream.Namespaces.Get("", "shop").Mark(api.AnnotationStays); got != c.want || !slices.Contains([]error{nil, queue.ErrStale}, err) {
				t.Errorf("it stays in %q, with the error %v", got, err)
			}
		})
	}
}

func TestAMoveIsNotAcceptedWhileNothingCouldStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		asked := marks.Moves{{From: "west", To: "east", Phase: marks.Asked}}
		w := world{t: t, World: ct.Case{Upstream: list(west, webThere,
			fmt.Sprintf("Namespace shop {metadata: {labels: {kcp-syncer.dev/target: east}, annotations: {kcp-syncer.dev/moves: '%s'}}}", asked))}.Start(t)}
		freed := time.Now().Add(5 * time.Second)
		placementtest.Start(t, w.World).AddCheck(func(namespace string) error {
			if time.Now().Before(freed) {
				return errors.New("no place for " + namespace)
			}
			return nil
		})
		go w.Reporter.Run(t.Context())
		for _, want := range list(`"refusal":"could not start it: no place for shop"`, `"phase":"Accepted"`) {
			time.Sleep(9 * time.Second)
			if got, _ := w.Upstream.Namespaces.Get("", "shop").Mark(api.AnnotationMoves); !strings.Contains(got, want) {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	})
}

func TestAClaimLeavesWithAWorkloadThatHasItsOwnLabel(t *testing.T) {
	w := ct.Case{Upstream: list(west, toWest, "pvc data {metadata: {"+held+"}}", `Deployment db {metadata: {labels: {kcp-syncer.dev/target: west}},
  spec: {template: {spec: {containers: [{name: a}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}}}`)}.Start(t)
	claims := w.Resources.Get("persistentvolumeclaims")
	location, err := placementtest.Start(t, w).Locate(t.Context(), claims, claims.Upstream.Get("shop", "data"), w.Upstream.Namespaces.Get("", "shop"))
	if err != nil || location.Label != marks.On("west") {
		t.Errorf("got %+v and %v, want the claim to leave without a verdict on its Namespace", location, err)
	}
}

func TestAClaimWithoutAVolumeMovesWithItsOnlyUser(t *testing.T) {
	const (
		mounts   = "spec: {template: {spec: {containers: [{name: app}], volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}}"
		user     = "Deployment web {metadata: {" + held + ", labels: {kcp-syncer.dev/placement: eu}, annotations: {kcp-syncer.dev/placed: east}}, " + mounts + "}"
		claim    = "pvc data {metadata: {" + held + "}}"
		labelled = "pvc data {metadata: {" + held + ", labels: {kcp-syncer.dev/target: east}}}"
	)
	for name, c := range map[string]struct {
		upstream, copies []string
		want             marks.Phase
	}{
		"unbound":                    {list(claim), list("pvc data"), marks.Asked},
		"bound":                      {list(claim), list("pvc data {spec: {volumeName: disk}}"), ""},
		"named by another workload":  {list(claim, "Deployment other {metadata: {"+held+"}, "+mounts+"}"), list("pvc data"), ""},
		"with a label that keeps it": {list(labelled), list("pvc data"), ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := start(t, ct.Case{Spec: api.Switches{Draining: true}, Upstream: append(c.upstream, west, "Placement eu", user), Copies: c.copies})
				time.Sleep(time.Second)
				moves, _ := w.Resources.Get("deployments.apps").Upstream.Get("shop", "web").Mark(api.AnnotationMoves)
				if got := marks.ParseMoves(moves).From("east").Phase; got != c.want {
					t.Errorf("the move is %q, want %q", got, c.want)
				}
			})
		})
	}
}
