package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The ways in which a name can fail to resolve.
var (
	ErrUnknown   = errors.New("unknown resource")
	ErrAmbiguous = errors.New("ambiguous resource")
	// ErrUnavailable means that the name may belong to a group which did not answer.
	ErrUnavailable = errors.New("cannot look up resource")
)

// Resolve finds the API that a name stands for. The name is a plural, a singular, a kind or a short name, in
// any case, alone or followed by ".GROUP" or ".VERSION.GROUP". As in kubectl, the start of a group will do.
func (c *Catalog) Resolve(name string) (API, error) {
	readings := read(name)
	for _, r := range readings {
		switch found := c.find(r); {
		case len(found) == 0:
		case len(found) == 1 || Native(found[0].Group):
			return found[0], nil
		default:
			return API{}, ambiguous(name, found)
		}
		// A looser reading must not stand in for a group that is only down.
		if err := c.unavailable(name, r); err != nil {
			return API{}, err
		}
	}
	return API{}, fmt.Errorf("%w %q: check the spelling against `kubectl api-resources`, or install its CRD in the cluster",
		ErrUnknown, name)
}

// reading is one way to take a name apart.
type reading struct {
	resource string
	version  string // any, if empty
	group    string
	// prefix lets group be the start of a group's name, so that an empty one matches all.
	prefix bool
}

// read returns the readings of a name, the strictest first.
func read(name string) []reading {
	resource, rest, qualified := strings.Cut(strings.ToLower(strings.TrimSpace(name)), ".")
	if !qualified {
		return []reading{{resource: resource, prefix: true}}
	}
	readings := []reading{{resource: resource, group: rest}}
	if version, group, _ := strings.Cut(rest, "."); version != "" {
		readings = append(readings, reading{resource: resource, version: version, group: group})
	}
	if rest != "" {
		readings = append(readings, reading{resource: resource, group: rest, prefix: true})
	}
	return readings
}

func (r reading) covers(gv schema.GroupVersion) bool {
	inGroup := gv.Group == r.group || r.prefix && strings.HasPrefix(gv.Group, r.group)
	return inGroup && (r.version == "" || r.version == gv.Version)
}

// find returns the best version of each resource that fits, Kubernetes' own first. A short name counts only
// where no full name fits, as in kubectl.
func (c *Catalog) find(r reading) []API {
	found := c.filter(r, func(a API) bool {
		return r.resource == a.Resource || r.resource == a.Singular || strings.EqualFold(r.resource, a.Kind)
	})
	if len(found) == 0 {
		found = c.filter(r, func(a API) bool { return slices.Contains(a.ShortNames, r.resource) })
	}
	if i := slices.IndexFunc(found, func(a API) bool { return Native(a.Group) }); i > 0 {
		found[0], found[i] = found[i], found[0]
	}
	return found
}

func (c *Catalog) filter(r reading, named func(API) bool) []API {
	var found []API
	for _, a := range c.apis {
		same := func(b API) bool { return a.GroupResource() == b.GroupResource() }
		if r.covers(a.GroupVersion()) && named(a) && !slices.ContainsFunc(found, same) {
			found = append(found, a)
		}
	}
	return found
}

func (c *Catalog) unavailable(name string, r reading) error {
	var suspects []string
	for _, gv := range c.broken {
		if r.covers(gv) {
			suspects = append(suspects, gv.String())
		}
	}
	if len(suspects) == 0 {
		return nil
	}
	return fmt.Errorf("%w %q: it may be in %s, which the server could not list; check the spelling and `kubectl get apiservices`",
		ErrUnavailable, name, strings.Join(suspects, " or "))
}

func ambiguous(name string, found []API) error {
	names := make([]string, len(found))
	for i, a := range found {
		names[i] = a.GroupResource().String()
	}
	slices.Sort(names)
	return fmt.Errorf("%w %q: write one of %s", ErrAmbiguous, name, strings.Join(names, ", "))
}
