package kinds

import (
	"fmt"
	"slices"

	"github.com/kcp-syncer/syncer/internal/rules/field"
)

func keepSubsets(endpoints map[string]any, accept func(string) bool) {
	keepItems(endpoints, "subsets", func(subset map[string]any) bool {
		accepted := func(address map[string]any) bool { return accept(field.Path("ip").Text(address)) }
		ready, unready := keepItems(subset, "addresses", accepted), keepItems(subset, "notReadyAddresses", accepted)
		return ready || unready
	})
}

func keepEndpoints(slice map[string]any, accept func(string) bool) {
	keepItems(slice, "endpoints", func(endpoint map[string]any) bool {
		addresses, _ := endpoint["addresses"].([]any)
		kept := slices.DeleteFunc(addresses, func(address any) bool { return !accept(fmt.Sprint(address)) })
		endpoint["addresses"] = kept
		return len(kept) > 0
	})
}

// keepItems filters a list of maps, and reports whether any is left.
func keepItems(parent map[string]any, list string, keep func(map[string]any) bool) bool {
	var kept []any
	for _, item := range field.Path(list).Maps(parent) {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	if parent[list] = kept; kept == nil {
		delete(parent, list)
	}
	return kept != nil
}
