package main

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/test/lab"
)

const mebibyte = 1 << 20

// crowd is one workspace with many agents. They have their default settings and a gateway, and share one control plane.
type crowd struct {
	*rig
	load
	requests   *counter
	gateway    *lab.Gateway
	controller *controller
	agents     []*lab.Process
}

func clusterName(i int) string { return fmt.Sprintf("cluster-%03d", i) }

// manyClusters counts what a Deployment costs that runs in every cluster, as the fleet grows.
func manyClusters(r *rig) {
	r.fresh(func() {
		c := &crowd{rig: r, load: r.newLoad("crowd", 0, 1), controller: startController(r.down)}
		defer c.controller.Stop()
		c.requests, c.gateway = r.count(c.Access), got(r.lab.NewGateway(c.Kubeconfig))
		defer c.requests.stop()
		defer r.serve(c.gateway.Process).Stop()
		defer func() {
			for _, agent := range c.agents {
				agent.Stop()
			}
		}()
		for _, count := range slices.Compact([]int{min(10, *clusters), min(30, *clusters), *clusters}) {
			c.grow(count)
			c.measure(api.ModeEach, plain)
			c.measure(api.ModeEach, withPods)
		}
		c.measure(api.ModeSplit, plain)
		c.measure(api.ModeEach, withStages)
		c.record("watch traffic in an idle minute, MiB", c.during(func() { time.Sleep(time.Minute) }).mebibytes)
		c.measureAdmission()
	})
}

func (c *crowd) record(row string, value float64) {
	c.results.add(fmt.Sprintf("%d clusters: %s", len(c.agents), row), agentName, value)
}

// grow starts a few agents at a time, since each adds itself to the same few objects.
func (c *crowd) grow(count int) {
	for len(c.agents) < count {
		first := len(c.agents)
		for len(c.agents) < min(count, first+min(first+1, 4)) {
			agent := c.newAgent(c.requests.kubeconfig, append(c.gateway.AgentFlags, "--sync-target-name="+clusterName(len(c.agents)),
				fmt.Sprint("--labels=ring=", len(c.agents)%3))...)
			must(agent.Start())
			c.agents = append(c.agents, agent)
		}
		for i := first; i < len(c.agents); i++ {
			c.awaitReadyTarget(clusterName(i))
		}
	}
	c.quiet()
}

// quiet waits until two seconds have passed without a write, other than a heartbeat.
func (c *crowd) quiet() {
	for before := -1.0; before != c.requests.writes(); time.Sleep(2 * time.Second) {
		before = c.requests.writes()
	}
}

// cost is that of one step, for all clusters together.
type cost struct{ writes, mebibytes, agentsCPU, kcpCPU float64 }

func (c *crowd) during(step func()) cost {
	totals := func() (agents, kcp float64) {
		for _, agent := range c.agents {
			agents += cpuSeconds(agent)
		}
		return agents, cpuSeconds(c.kcp.Server)
	}
	c.requests.take()
	c.requests.watched.Store(0)
	agents, kcp := totals()
	step()
	agentsAfter, kcpAfter := totals()
	_, byKind := c.requests.take()
	return cost{writesIn(byKind), float64(c.requests.watched.Load()) / mebibyte, agentsAfter - agents, kcpAfter - kcp}
}

// variant is what a measurement has besides its mode.
type variant string

const (
	plain      variant = ""
	withPods   variant = " with a mirrored Pod"
	withStages variant = " with three stages"
)

// stagesBy returns the rollout in which each value of a label is a stage, and all other clusters come last.
func stagesBy(label, soak string, values ...string) object {
	var stages []any
	for _, value := range values {
		stages = append(stages, object{"selector": object{"matchLabels": object{label: value}}, "soak": soak})
	}
	return object{"stages": stages}
}

// measure takes Deployments through their lives, in a Namespace of their own. The first of them also brings the Namespace's tokens.
func (c *crowd) measure(mode string, v variant) {
	count, words, spec := len(c.agents), "under "+mode+string(v), object{"mode": mode}
	if c.controller.withPods.Store(v == withPods); v == withStages {
		spec["rollout"] = stagesBy("ring", "0s", "0", "1")
	}
	l := c.part(strings.ToLower(fmt.Sprintf("%s-%d-%d", mode, count, len(v))), 1+*runs, 1)
	l.up.createNamespace(l.namespaceOf(0), l.up.createPlacement(l.name, spec))
	rollouts := l.up.observeRollouts(count)
	defer rollouts.stop()
	step := func(what string, do func()) {
		spent := c.during(func() { do(); c.quiet() })
		c.record(what+" "+words+", writes for each cluster", spent.writes/float64(count))
		c.record(what+" "+words+", watch traffic, MiB", spent.mebibytes)
		c.record(what+" "+words+", CPU of kcp and all agents for each cluster, ms", 1000*(spent.agentsCPU+spent.kcpCPU)/float64(count))
	}
	for i := range l.count {
		deployment, client := l.deployment(i), l.up.Resource(deployments).Namespace(l.namespaceOf(i))
		if mode == api.ModeSplit {
			deployment["spec"].(object)["replicas"] = int64(count)
		}
		create := func() { l.up.create(deployments, deployment); rollouts.await(l.nameOf(i), 1) }
		if i == 0 {
			step("a Namespace's first Deployment", create)
			continue
		}
		step("a creation", create)
		step("an edit", func() { l.edit(i, 1); rollouts.await(l.nameOf(i), 2) })
		if v != withPods {
			c.record("bytes on the original for each cluster, "+words, ownBytes(got(client.Get(ctx, l.nameOf(i), metav1.GetOptions{})))/float64(count))
		}
		step("a deletion", func() {
			must(client.Delete(ctx, l.nameOf(i), metav1.DeleteOptions{}))
			until("the Deployment has gone", func() bool {
				_, err := client.Get(ctx, l.nameOf(i), metav1.GetOptions{})
				return apierrors.IsNotFound(err)
			})
		})
	}
	must(l.up.Resource(api.Placements).Delete(ctx, l.name, metav1.DeleteOptions{})) // So later clusters do not join it.
}

// ownBytes is the size of all that agents have added to an object's metadata.
func ownBytes(u *unstructured.Unstructured) float64 {
	whole, bare := len(got(u.MarshalJSON())), u.DeepCopy()
	annotations := bare.GetAnnotations()
	maps.DeleteFunc(annotations, func(key, _ string) bool { return strings.Contains(key, api.Prefix) })
	bare.SetAnnotations(annotations)
	bare.SetFinalizers(nil)
	bare.SetManagedFields(slices.DeleteFunc(bare.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == api.FieldManager && e.Subresource == "" }))
	return float64(whole - len(got(bare.MarshalJSON())))
}

var agentsAsked = regexp.MustCompile(`(?m)^kcp_syncer_gateway_agents_asked_total (\S+)$`)

// measureAdmission writes to a Namespace of the last cluster's, and then does so while the first cluster's agent hangs.
func (c *crowd) measureAdmission() {
	const writes = 40
	l := c.part("judged", writes, 1)
	l.up.createNamespace(l.namespaceOf(0), object{api.LabelTarget: clusterName(len(c.agents) - 1)})
	l.awaitHooks()
	c.quiet()
	asked := func() float64 {
		answer, err := http.Get(c.gateway.Metrics)
		must(err)
		defer answer.Body.Close()
		return got(strconv.ParseFloat(string(agentsAsked.FindSubmatch(got(io.ReadAll(answer.Body)))[1]), 64))
	}
	try := func() (times series) {
		for i := range writes {
			times = append(times, 1000*seconds(func() {
				got(l.up.Resource(deployments).Namespace(l.namespaceOf(0)).Create(ctx, &unstructured.Unstructured{Object: l.deployment(i)}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}))
			}))
		}
		return times
	}
	before := asked()
	healthy := try()
	c.record("agents asked to judge one write", (asked()-before)/writes)
	must(c.agents[0].Signal(syscall.SIGSTOP))
	c.record("a write's median time while an agent hangs, as a ratio to the usual", try().percentile(50)/healthy.percentile(50))
}
