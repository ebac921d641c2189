package guard

import (
	"strings"
)

// Models is the part of kcp's OpenAPI document for one of its own API groups that shows how it merges lists.
type Models struct {
	Components struct{ Schemas map[string]model }
}

type model struct {
	Properties    map[string]model `json:"properties"`
	ListMapKeys   []string         `json:"x-kubernetes-list-map-keys"`
	PatchStrategy string           `json:"x-kubernetes-patch-strategy"`
}

// MergeLists reports whether the server merges the keyed lists of its own CRDs, as kcp 0.26 does. It patches by the models
// that it publishes, so a list merges exactly if it has that strategy here.
func (m Models) MergeLists() bool {
	var lists []model
	for name, schema := range m.Components.Schemas {
		if !strings.HasPrefix(name, "io.k8s.") { // Those models come from Go types, not from CRDs.
			lists = append(lists, schema.keyedLists()...)
		}
	}
	for _, list := range lists {
		if !strings.Contains(list.PatchStrategy, "merge") {
			return false
		}
	}
	return len(lists) > 0
}

func (m model) keyedLists() (lists []model) {
	if len(m.ListMapKeys) > 0 {
		return []model{m}
	}
	for _, field := range m.Properties {
		lists = append(lists, field.keyedLists()...)
	}
	return lists
}
