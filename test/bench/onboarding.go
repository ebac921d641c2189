package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/test/lab"
)

// estate is a home with two clusters, and the tenants that they serve. Each tenant has one Deployment.
type estate struct {
	*rig
	home    load
	teams   *lab.Workspace
	tenants []load
	// anywhere sees the Deployments of both clusters.
	anywhere *observer
}

// onboarding measures a fleet that is run from a home, with default settings, and a tenant's own control plane beside it.
func onboarding(r *rig) {
	for range *runs {
		r.timeOwnControlPlane()
	}
	west := got(r.lab.StartCluster())
	defer west.Stop()
	r.fresh(func() {
		e := &estate{rig: r, home: r.newLoad("platform", 0, 1), teams: got(r.kcp.NewWorkspace("teams")), anywhere: observeGenerations(r.cluster.Config(), west.Config())}
		defer e.anywhere.stop()
		onboard := r.serve(r.lab.NewOnboard(e.home.Endpoint))
		defer onboard.Stop()
		ours := []*lab.Process{onboard}
		for name, cluster := range map[string]*lab.Cluster{target: r.cluster, "west": west} {
			agent := r.serve(got(r.lab.Enrol(name, cluster.Endpoint, e.home.Endpoint, e.teams.Path)))
			defer agent.Stop()
			ours = append(ours, agent)
		}
		memory := func() (sum float64) {
			for _, p := range append([]*lab.Process{r.kcp.Server, r.kcp.Etcd.Process}, ours...) {
				sum += peakMiB(p)
			}
			return sum
		}
		record := func(row string, value float64) { r.results.add(fmt.Sprintf(row, *workspaces), agentName, value) }

		e.grow(1)
		base := memory()
		e.grow(*workspaces)
		record("memory for a tenant in kcp, its etcd, onboard and two agents, among %d, MiB", (memory()-base)/float64(max(*workspaces-1, 1)))
		for range *runs {
			time.Sleep(aftermathOfMany)
			tenant, whole, sinceReady := e.admit(fmt.Sprint("late", len(e.tenants)))
			e.tenants = append(e.tenants, tenant)
			record("from a Workspace being Ready to its first copy, among %d, s", sinceReady)
			record("from a Workspace's creation to its first copy, among %d, s", whole)
			record("status --under, for %d, s", seconds(func() {
				got(lab.Output(r.lab.Command(r.lab.Bin("syncer"), "status", "--from-kubeconfig="+e.home.Kubeconfig, "--under="+e.teams.Path)))
			}))
		}
		for run := range *runs {
			time.Sleep(aftermathOfMany)
			passed, shown := e.timePause(int64(run + 1))
			record("from a pause to the last edit that still passes, among %d, s", passed)
			record("from a pause until every SyncTarget shows it, among %d, s", shown)
		}
		record("onboard's peak memory, with %d, MiB", peakMiB(onboard))
		must(onboard.Signal(syscall.SIGTERM))
		onboard.ExitCode()
		record("onboard's writes at rest, but for its Lease, with %d", e.writesAtRest())
	})
}

// aftermathOfMany lets the servers finish with what has touched every workspace. With hundreds of heartbeats, they are never idle.
const aftermathOfMany = 10 * time.Second

// grow returns when both clusters serve that many tenants.
func (e *estate) grow(count int) {
	added := make([]load, count-len(e.tenants))
	var group errgroup.Group
	group.SetLimit(clients)
	for i := range added {
		group.Go(func() error {
			added[i], _, _ = e.admit(fmt.Sprint("t", len(e.tenants)+i))
			return nil
		})
	}
	must(group.Wait())
	e.tenants = append(e.tenants, added...)
	for _, name := range []string{target, "west"} {
		until(name+" serves every tenant", func() bool {
			return field.Path("status.workspaces.ready").Get(got(e.home.up.Resource(api.SyncTargets).Get(ctx, name, metav1.GetOptions{})).Object) == int64(count)
		})
	}
}

// admit does what a tenant does, and returns the seconds until the Deployment is in a cluster.
func (e *estate) admit(name string) (tenant load, whole, sinceReady float64) {
	began := time.Now()
	w := got(e.kcp.NewWorkspaceIn(e.teams, name, universal))
	tenant = load{Workspace: w, up: connect(w.Config()), name: name, count: 1, namespaces: 1}
	sinceReady = seconds(func() {
		tenant.create(nil)
		e.anywhere.awaitAll(tenant)
	})
	return tenant, time.Since(began).Seconds(), sinceReady
}

// timePause pauses east in the home, at once edits each Deployment that runs there, and ends the pause. It returns the seconds until
// the last edit that the pause did not hold back was sent, and until onboard had written the pause into the last workspace.
func (e *estate) timePause(edit int64) (passed, shown float64) {
	inEast := slices.DeleteFunc(slices.Clone(e.tenants), func(l load) bool { return e.arrived(l) == 0 })
	targets, sent := make([]*observer, len(e.tenants)), make([]time.Time, len(inEast))
	each(len(targets), func(i int) {
		targets[i] = e.tenants[i].up.observe(api.SyncTargets, func(o runtime.Object) int64 {
			if field.Path("spec.paused").Get(o.(*unstructured.Unstructured).Object) == true {
				return 1
			}
			return 0
		})
	})
	pause := func(on bool) { e.home.up.patch(api.SyncTargets, "", target, object{"spec": object{"paused": on}}) }
	began := time.Now()
	pause(true)
	each(len(inEast), func(i int) {
		sent[i] = time.Now()
		inEast[i].edit(0, edit)
	})
	for _, o := range targets {
		o.await(target, 1)
		shown = max(shown, o.get(target).since.Sub(began).Seconds())
		o.stop()
	}
	time.Sleep(aftermathOfMany)
	for i, l := range inEast {
		if e.copies.get(l.nameOf(0)).value > edit {
			passed = max(passed, sent[i].Sub(began).Seconds())
		}
	}
	pause(false)
	for _, l := range inEast {
		e.copies.await(l.nameOf(0), edit+1)
	}
	return passed, shown
}

// writesAtRest starts onboard anew behind a proxy. It counts the writes to tenants' workspaces while onboard audits every agent's
// rights, as it does now and then, and all writes in the minute after that.
func (e *estate) writesAtRest() float64 {
	var writes, homeWrites, looks atomic.Int64
	backend := got(url.Parse(e.kcp.URL))
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(backend)
			switch path, reads := r.In.URL.Path, r.In.Method == http.MethodGet; {
			case reads && strings.Contains(path, "/clusterrolebindings"):
				looks.Store(time.Now().UnixNano())
			case reads || strings.Contains(path, "/leases"):
			case strings.HasPrefix(path, "/clusters/"+e.home.Path+"/"):
				homeWrites.Add(1)
			default:
				writes.Add(1)
			}
		},
		Transport: got(rest.TransportFor(rest.AnonymousClientConfig(e.home.Config()))), ErrorLog: log.New(io.Discard, "", 0),
	}
	front := httptest.NewUnstartedServer(proxy)
	front.EnableHTTP2 = true
	front.StartTLS()
	defer front.Close()
	onboard := e.lab.NewOnboard(got(e.lab.NewEndpoint(lab.Access{
		URL: front.URL + "/clusters/" + e.home.Path, CA: got(certutil.EncodeCertificates(front.Certificate())), Token: e.home.Token,
	})))
	must(onboard.Start())
	defer onboard.Stop()
	until("onboard has audited every workspace", func() bool {
		return looks.Load() > 0 && time.Since(time.Unix(0, looks.Load())) > aftermathOfMany
	})
	homeWrites.Store(0) // A start applies the export again.
	time.Sleep(time.Minute)
	return float64(writes.Load() + homeWrites.Load())
}

// timeOwnControlPlane starts etcd, a kube-apiserver and a controller manager for one tenant, from programs that are on the disk.
func (r *rig) timeOwnControlPlane() {
	var own *lab.Cluster
	r.results.add("a control plane of the tenant's own: from its start to the first Pod, s", agentName, seconds(func() {
		own = got(r.lab.StartControlPlane())
		tenant := load{up: connect(own.Config()), name: "own", count: 1, namespaces: 1}
		tenant.create(nil)
		until("there is a Pod", func() bool { return len(got(tenant.up.Resource(pods).List(ctx, metav1.ListOptions{})).Items) > 0 })
	}))
	defer own.Stop()
	settle(own.APIServer)
	r.results.add("a control plane of the tenant's own: memory, MiB", agentName, peakMiB(own.APIServer)+peakMiB(own.ControllerManager)+peakMiB(own.Etcd.Process))
}
