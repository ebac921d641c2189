package main

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
)

// writesByKind counts the requests to write, failed ones too, that both servers have had for some resources.
func (r *rig) writesByKind(counts func(resource string) bool) map[string]float64 {
	byKind := map[string]float64{}
	for name, server := range map[string]*rest.Config{"kcp": r.shard(), "the cluster": r.cluster.Config()} {
		for s := range scrape(server, "apiserver_request_total{") {
			if l := s.labels; isWrite(l["verb"], l["resource"]) && counts(l["resource"]) {
				byKind[fmt.Sprintf("%s %s in %s, answered %s", l["verb"], path.Join(l["resource"], l["subresource"]), name, l["code"])] += s.value
			}
		}
	}
	return byKind
}

// isWrite leaves out kcp's copies of admission policies to its cache, which are PUTs. The agent only ever applies those.
func isWrite(verb, resource string) bool {
	if verb == "PUT" {
		return !strings.HasPrefix(resource, "validatingadmissionpolic")
	}
	return slices.Contains([]string{"POST", "PATCH", "APPLY", "DELETE"}, verb)
}

func (r *rig) writes(counts func(resource string) bool) (total float64) {
	for _, count := range r.writesByKind(counts) {
		total += count
	}
	return total
}

// writesDuring also logs what they were.
func (r *rig) writesDuring(do func()) float64 {
	before := r.writesByKind(notRoutine)
	do()
	return logWrites(before, r.writesByKind(notRoutine))
}

func logWrites(before, after map[string]float64) (total float64) {
	for _, kind := range slices.Sorted(maps.Keys(after)) {
		if count := after[kind] - before[kind]; count > 0 {
			fmt.Fprintln(os.Stderr, "  writes:", count, kind)
			total += count
		}
	}
	return total
}

func carriesDeployments(resource string) bool {
	return resource == deployments.Resource || resource == works.Resource || resource == appliedWorks.Resource
}

// replicated are resources that the agent never writes, and that kcp copies to its cache every ten minutes.
var replicated = []string{"clusterroles", "clusterrolebindings", "logicalclusters", "apiexports", "apiresourceschemas", "workspacetypes", "shards"}

// notRoutine leaves out those, heartbeats and Leases, and questions of access, which are POSTs but store nothing.
func notRoutine(resource string) bool {
	return resource != "synctargets" && resource != "leases" && !strings.HasSuffix(resource, "reviews") && !slices.Contains(replicated, resource)
}
