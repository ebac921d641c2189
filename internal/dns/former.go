package dns

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// formerAddress returns the address that a workspace's Service had before it was deleted, as the copies show it, or nothing.
func formerAddress(views *workspace.Views) (string, error) {
	if namespaces := views.Cluster.Namespaces; namespaces.Listed("") == nil && len(namespaces.All()) == 0 {
		return "", nil // A new workspace need not wait for its resources.
	}
	for _, wanted := range views.Resources.Wanted().All {
		if err := views.Health.Of(wanted.Name); wanted.Synced && wanted.Err == nil && errors.Is(err, watch.ErrNotListed) {
			return "", err
		}
	}
	lasting, once := map[string]int{}, map[string]int{}
	for _, r := range views.Resources.All() {
		if len(r.PodSpecs) == 0 || r.NoDNS {
			continue
		}
		for _, copied := range r.Cluster.All() {
			original := r.Upstream.Get(r.Cluster.NamespaceOf(copied), copied.Name)
			if !r.Cluster.Applied(copied) || !copied.Whole() || !workspace.Linked(original, copied) {
				continue
			}
			content := copied.Decode()
			switch address := translate.NameServerOf(r.Kind, content); {
			case address != "" && original.Mentions(strconv.Quote(address)): // It is the user's own choice.
			case !r.RunOnce:
				lasting[address]++
			case !translate.Finished(content):
				once[address]++
			}
		}
	}
	// A Pod or a Job keeps its address for good, and so may have that of a name server which was removed long ago.
	if len(lasting) > 0 {
		return commonest(lasting), nil
	}
	return commonest(once), nil
}

// commonest passes over the copies that have no address.
func commonest(counts map[string]int) string {
	delete(counts, "")
	if len(counts) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Sorted(maps.Keys(counts)), func(a, b string) int { return cmp.Compare(counts[a], counts[b]) })
}
