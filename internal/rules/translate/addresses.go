package translate

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/rules/field"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
)

// ForeignAddresses are those that an object may not send traffic to.
type ForeignAddresses []string

func (f ForeignAddresses) Error() string {
	return fmt.Sprintf("no running Pod of this workspace has the address %s, and the agent's --endpoint-ranges do not cover it: "+
		"take it out, or ask the cluster's operator to allow its range", strings.Join(f, " or "))
}

// Reachable returns an original without the addresses that are neither in the operator's ranges nor a Pod's of the
// workspace, and those addresses. Otherwise a workspace could have an ingress controller call anything that it reaches.
func (t *Translator) Reachable(kind kinds.Kind, original *unstructured.Unstructured, ownPod func(address string) bool) (*unstructured.Unstructured, ForeignAddresses) {
	if kind.KeepAddresses == nil {
		return original, nil
	}
	var foreign ForeignAddresses
	kept := original.DeepCopy()
	kind.KeepAddresses(kept.Object, func(text string) bool {
		address, err := netip.ParseAddr(text)
		if err == nil && (slices.ContainsFunc(t.EndpointRanges, func(r netip.Prefix) bool { return r.Contains(address) }) || ownPod(address.String())) {
			return true
		}
		foreign = append(foreign, text)
		return false
	})
	return kept, slices.Compact(slices.Sorted(slices.Values(foreign)))
}

// PodAddresses returns those at which a Pod, and nothing else, is reached.
func PodAddresses(pod *unstructured.Unstructured) (addresses []any) {
	if Finished(pod) || field.Path("spec.hostNetwork").Get(pod.Object) == true {
		return nil
	}
	return field.Path("status.podIPs[*].ip").Values(pod.Object)
}

// SelectsNothing reports whether an object is a Service whose endpoints the cluster does not keep up to date.
func SelectsNothing(kind kinds.Kind, obj *unstructured.Unstructured) bool {
	return kind.Selector != "" && (len(pairsAt(kind.Selector, obj.Object)) == 0 || field.Path("spec.type").Text(obj.Object) == "ExternalName")
}
