package catalog

import (
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// VersionPath returns the URL path under which a server has a version of a group.
func VersionPath(gv schema.GroupVersion) string {
	if gv.Group == "" {
		return path.Join("/api", gv.Version)
	}
	return path.Join("/apis", gv.Group, gv.Version)
}

// WantedFirst returns the versions in which the resource is served, starting with a.Version.
func (a API) WantedFirst() []string {
	others := slices.DeleteFunc(slices.Clone(a.Versions), func(v string) bool { return v == a.Version })
	return slices.Insert(others, 0, a.Version)
}
