package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/test/lab"
)

const (
	// creates is the number of samples of each kind in one run.
	creates = 80
	// aftermath follows a create through the gateway, and outlasts the agent's work on the new object.
	aftermath = 80 * time.Millisecond
	// The large list has this many ConfigMaps of this size, which makes 30 MiB.
	listItems, itemBytes = 480, 64 << 10
)

// recommended measures the set-up that the docs recommend: users go through the gateway, the gateway sets defaults, and the
// cluster judges each write. The floor is kcp alone, in a workspace that has the same APIs and no agent or webhook.
func recommended(r *rig) {
	r.fresh(func() {
		alone, served := r.newLoad("alone", 0, 1), r.newLoad("served", 0, 1)
		r.publish(alone)
		gateway := got(r.lab.NewGateway(served.Kubeconfig))
		defer r.serve(gateway.Process).Stop()
		agent := r.serve(r.newAgent(served.Kubeconfig, gateway.AgentFlags...))
		defer agent.Stop()
		through := func(l load) lab.Access {
			return lab.Access{URL: gateway.URL + "/clusters/" + l.Path, CA: gateway.CA, Token: l.Token}
		}
		served.awaitReady()
		served.up = connect(through(served).Config())
		for _, l := range []load{alone, served} {
			l.up.createNamespace(l.namespaceOf(0), object{"kcp-syncer.dev/target": target})
		}
		served.awaitHooks()
		r.rest()

		r.timeColdKubectl(served.Access, through(served))
		for run := range *runs {
			r.timeCreates(alone, served, run*creates, map[string]*lab.Process{"the gateway": gateway.Process, "the agent": agent})
		}
		r.timeLargeList(alone, through(alone), gateway.Process)
	})
}

func (l load) pod(i int) object {
	pod := field.Path("spec.template").Get(l.deployment(i)).(object)
	pod["apiVersion"], pod["kind"], pod["metadata"] = "v1", "Pod", object{"name": l.nameOf(i), "namespace": l.namespaceOf(i)}
	return pod
}

func (l load) webService(i int) object {
	return object{
		"apiVersion": "v1", "kind": "Service", "metadata": object{"name": l.nameOf(i), "namespace": l.namespaceOf(i)},
		"spec": object{"selector": object{"app": "none"}, "ports": []any{object{"port": int64(80)}}},
	}
}

// awaitHooks returns once a Pod gets its defaults, and is refused for what only the cluster checks.
func (l load) awaitHooks() {
	try := func(pod object) (*unstructured.Unstructured, error) {
		return l.up.Resource(pods).Namespace(l.namespaceOf(0)).Create(ctx, &unstructured.Unstructured{Object: pod}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	until("kcp calls the hooks", func() bool {
		privileged := l.pod(0)
		privileged["spec"].(object)["hostPID"] = true
		_, refusal := try(privileged)
		defaulted, err := try(l.pod(0))
		return refusal != nil && strings.Contains(refusal.Error(), "PodSecurity") && err == nil && field.Path("spec.dnsPolicy").Text(defaulted.Object) != ""
	})
}

// timeCreates has the two workspaces and the three kinds take turns, so that all meet the same machine.
func (r *rig) timeCreates(alone, served load, first int, ours map[string]*lab.Process) {
	kinds := []struct {
		name          string
		resource      schema.GroupVersionResource
		make          func(load, int) object
		floor, syncer series
	}{
		{name: "a Deployment", resource: deployments, make: load.deployment},
		{name: "a Pod", resource: pods, make: load.pod},
		{name: "a Service with its address", resource: services, make: load.webService},
	}
	cpu := func() map[string]float64 {
		all := r.serverCPU()
		for name, process := range ours {
			all[name] = cpuSeconds(process)
		}
		return all
	}
	before := cpu()
	for i := first; i < first+creates; i++ {
		for k := range kinds {
			kind := &kinds[k]
			took, _ := alone.timeCreate(kind.resource, kind.make(alone, i))
			kind.floor = append(kind.floor, took)
			time.Sleep(breather)
			took, answer := served.timeCreate(kind.resource, kind.make(served, i))
			if kind.syncer = append(kind.syncer, took); kind.resource == services && field.Path("spec.clusterIP").Text(answer.Object) == "" {
				must(errors.New("a Service came back without its address"))
			}
			time.Sleep(aftermath)
		}
	}
	for _, kind := range kinds {
		row := "the create of " + kind.name + ", median, ms"
		r.results.add(row, floorName, kind.floor.percentile(50))
		r.results.add(row, agentName, kind.syncer.percentile(50))
	}
	r.results.add("what the Service takes beyond the Deployment, ms", agentName, kinds[2].syncer.percentile(50)-kinds[0].syncer.percentile(50))
	after := cpu()
	for _, name := range slices.Sorted(maps.Keys(after)) {
		r.results.add("CPU of "+name+" for the six creates and their syncing, ms", agentName, 1000*(after[name]-before[name])/creates)
	}
}

// timeCreate returns milliseconds, and the answer.
func (l load) timeCreate(resource schema.GroupVersionResource, o object) (took float64, answer *unstructured.Unstructured) {
	client := l.up.Resource(resource).Namespace(l.namespaceOf(0))
	took = 1000 * seconds(func() {
		answer = got(client.Create(ctx, &unstructured.Unstructured{Object: o}, metav1.CreateOptions{}))
	})
	return took, answer
}

// way is one column's access to a workspace.
type way struct {
	name string
	lab.Access
}

// timeColdKubectl gives each kubectl a new cache. The requests are counted from kubectl's own log, in a further run.
func (r *rig) timeColdKubectl(direct, through lab.Access) {
	const repeats = 5
	getPods := func(w way, flags ...string) (took float64, output string) {
		kubectl := got(r.lab.NewEndpoint(w.Access)).Kubectl(append(flags, "get", "pods")...)
		took = 1000 * seconds(func() { output = string(got(kubectl.CombinedOutput())) })
		return took, output
	}
	ways := []way{{floorName, direct}, {agentName, through}}
	for range *runs {
		times := map[string]series{}
		for range repeats {
			for _, w := range ways {
				took, _ := getPods(w)
				times[w.name] = append(times[w.name], took)
			}
		}
		for _, w := range ways {
			_, log := getPods(w, "--v=6")
			r.results.add("kubectl get pods with a cold cache, requests", w.name, float64(strings.Count(log, `"Response" verb=`)))
			r.results.add("kubectl get pods with a cold cache, median, ms", w.name, times[w.name].percentile(50))
		}
	}
}

// timeLargeList reads it both compressed, as client-go asks for it, and plain, in which form most bytes pass the gateway.
func (r *rig) timeLargeList(l load, through lab.Access, gateway *lab.Process) {
	const repeats = 3
	l.up.createNamespace("large", nil)
	each(listItems, func(i int) {
		var text strings.Builder
		for text.Len() < itemBytes {
			fmt.Fprintf(&text, "a-setting-with-a-long-name: %s\n", rand.Text())
		}
		l.up.create(configMaps, object{
			"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": l.nameOf(i), "namespace": "large"}, "data": object{"text": text.String()},
		})
	})
	r.rest()
	before, ways := peakMiB(gateway), []way{{floorName, l.Access}, {agentName, through}}
	for range *runs {
		for _, form := range []string{"compressed", "plain"} {
			times, cpu := map[string]series{}, cpuSeconds(gateway)
			for range repeats {
				for _, w := range ways {
					config := w.Config()
					config.DisableCompression = form == "plain"
					times[w.name] = append(times[w.name], 1000*seconds(downloadWith(config, "/api/v1/namespaces/large/configmaps")))
				}
			}
			for _, w := range ways {
				r.results.add("a list of 30 MiB, "+form+", median, ms", w.name, times[w.name].percentile(50))
			}
			r.results.add("CPU of the gateway for that list, "+form+", ms", agentName, 1000*(cpuSeconds(gateway)-cpu)/repeats)
		}
	}
	r.results.add("the gateway's peak memory before those lists, MiB", agentName, before)
	r.results.add("the gateway's peak memory after them, MiB", agentName, peakMiB(gateway))
}
