package main

import (
	"strings"
)

// large measures the memory that 500 ConfigMaps of 900 KiB take, each of which a Deployment names.
func large(r *rig) {
	r.fresh(func() {
		small := r.newLoad("small", 1, 1)
		c, l := r.agent(small), small.part("large", 500, 10)
		r.serve(c.process, small)
		rest := peakMiB(c.process)
		c.process.Stop()

		each(l.namespaces, func(i int) { l.up.createNamespace(l.namespaceOf(i), object{"kcp-syncer.dev/target": target}) })
		each(l.count, func(i int) {
			l.up.create(configMaps, object{
				"apiVersion": "v1", "kind": "ConfigMap", "metadata": object{"name": l.nameOf(i), "namespace": l.namespaceOf(i)},
				"data": object{"text": strings.Repeat("x", 900<<10)},
			})
			l.up.create(deployments, l.deploymentWith(i, object{"configMapRef": object{"name": l.nameOf(i)}}))
		})
		for _, when := range []string{"as they arrive", "after a restart"} {
			r.serve(c.process, l)
			r.results.add("more memory for 500 ConfigMaps of 900 KiB, "+when+", MiB", agentName, peakMiB(c.process)-rest)
			c.process.Stop()
		}
	})
}
