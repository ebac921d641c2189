package controller

import (
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Empty has the upstream resources that a look at the agent's rights has just found without objects, so that their caches need
// not list them again.
type Empty struct{ versions sync.Map }

// Note takes the resource version of that look.
func (e *Empty) Note(resource schema.GroupVersionResource, version string) {
	e.versions.Store(resource, version)
}

// Take returns it once, for watch.Config's EmptyAt.
func (e *Empty) Take(resource schema.GroupVersionResource) string {
	found, _ := e.versions.LoadAndDelete(resource)
	version, _ := found.(string)
	return version
}
