package workload

import (
	"context"
	"strconv"
	"strings"

	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// pastOf returns how an object's Pods have run so far. A StatefulSet that was deleted with --cascade=orphan has left Pods, which a
// new set of its name replaces unless it has their template.
func pastOf(ctx context.Context, resources *workspace.Resources, o *object) (translate.Past, error) {
	past := translate.Past{Original: o.original.Content}
	if o.copy != nil {
		past.Copy = o.copy.Content
		return past, nil
	}
	pods := resources.Get(kinds.Pods)
	if o.resource.Subdomain == "" || pods == nil {
		return past, nil
	}
	for _, pod := range pods.Cluster.In(o.Namespace) {
		ordinal, named := strings.CutPrefix(pod.Name, o.Name+"-")
		if _, err := strconv.ParseUint(ordinal, 10, 32); named && err == nil && !pod.Deleting {
			whole, err := pods.Cluster.Load(ctx, pod)
			if err == nil {
				past.Survivor = whole.Content
			}
			return past, err
		}
	}
	if err := pods.Cluster.Listed(o.Namespace); queue.Quiet(err) {
		return past, err // Pods that cannot be listed at all must not hold the set back.
	}
	return past, nil
}
