package workload

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// scale returns an original with the replicas that this cluster is to run, and whether those are more than its share.
func (s sharing) scale(o *object, source *unstructured.Unstructured) (_ *unstructured.Unstructured, surplus bool, _ error) {
	replicas, scales := translate.Replicas.Get(source.Object).(int64)
	at := o.location
	if !scales || len(o.resource.PodSpecs) == 0 || !at.Placed.Splits() && !at.Frozen {
		return source, false, nil
	}
	var running translate.Readiness
	if o.copy != nil {
		running = translate.ReadinessOf(o.resource.Kind, o.copy.Content)
	}
	if at.Frozen {
		return translate.WithReplicas(source, min(replicas, running.Wanted)), false, nil
	}
	key := o.Namespace + "/" + o.Name
	share, spare := at.Placed.Share(replicas, key, s.target), min(running.Ready, running.Wanted)
	if o.copyHas(api.AnnotationSurplus) {
		spare = running.Wanted // A Pod that is unready for a moment must not be given up for good.
	}
	// A share that shrinks with the original's replicas goes to nobody, and a hundred clusters must not ask each other about that.
	handsOver := at.Leaving || o.copyHas(api.AnnotationSurplus) || o.copyMark(api.AnnotationPlaced) != at.Choice
	if !at.Gradual || !handsOver || spare <= share {
		return translate.WithReplicas(source, share), false, nil
	}
	read, err := s.read(o)
	kept := at.Placed.Keep(replicas, key, s.target, spare, func(cluster string) int64 {
		if !slices.ContainsFunc(at.Peers, func(p placement.Peer) bool { return p.Name == cluster && p.Alive }) {
			return 0
		}
		return translate.ReadyIn(read(cluster).Status)
	})
	return translate.WithReplicas(source, kept), kept > share, err
}
