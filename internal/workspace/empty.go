package workspace

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Empty has the upstream resources that a look at the agent's rights has just found without objects, so that their caches need
// not list them again.
type Empty struct{ versions sync.Map }

// emptyFor is how long a look is trusted: too short for a restore from backup, after which a watch would start in the future.
const emptyFor = 10 * time.Second

type look struct {
	version string
	at      time.Time
}

// Note takes the resource version of that look.
func (e *Empty) Note(resource schema.GroupVersionResource, version string) {
	e.versions.Store(resource, look{version, time.Now()})
}

// Take returns it once, for watch.Config's EmptyAt.
func (e *Empty) Take(resource schema.GroupVersionResource) string {
	found, _ := e.versions.LoadAndDelete(resource)
	if last, _ := found.(look); time.Since(last.at) < emptyFor {
		return last.version
	}
	return ""
}
