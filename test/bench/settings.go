package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// settings times a cold start under other values of the flags that bound the agent's requests.
func settings(r *rig) {
	r.fresh(func() {
		for run := range *runs {
			for i, flags := range []string{"", "--workers=1", "--workers=4", "--workers=64", "--qps=0", "--qps=20 --burst=30"} {
				l := r.newLoad(fmt.Sprintf("run%d-%d", run, i), coreCount/2, 5)
				r.publish(l, onlyDeployments...)
				l.place(target)
				agent := r.newAgent(l.Kubeconfig, slices.Concat(onlyDeployments, strings.Fields(flags))...)
				r.rest()
				took := r.coldStart(contender{start: func() { must(agent.Start()) }}, l)
				r.results.add("cold start of 500 with "+cmp.Or(flags, "the defaults")+", s", agentName, took)
				agent.Stop()
				// The next agent would have to list them.
				each(l.namespaces, func(i int) {
					copies := r.down.Resource(deployments).Namespace(r.copies.get(l.nameOf(i)).namespace)
					must(copies.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
				})
			}
		}
	})
}
