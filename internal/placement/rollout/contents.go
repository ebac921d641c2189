package rollout

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/placement"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	"github.com/kcp-syncer/syncer/internal/rules/override"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// digests has the revision of each object that a unit's stages hold back. That of a ConfigMap which is named and absent is empty.
type digests map[workspace.Ref]string

// contents are a unit's digests, and the same by resource and name. There a ConfigMap counts for each resource that names it, since
// clusters that sync different kinds see different ConfigMaps.
type contents struct {
	digests    digests
	byResource map[string]map[string]string
}

func (c contents) count(resource string, ref workspace.Ref) {
	if c.byResource[resource] == nil {
		c.byResource[resource] = map[string]string{}
	}
	c.byResource[resource][ref.Resource+"/"+ref.Name] = c.digests[ref]
}

// mayBeStaged is false of the kinds whose edits always pass at once: Secrets, limits, addresses, claims, and what runs once.
func mayBeStaged(r *workspace.Resource) bool {
	return r.Name == kinds.ConfigMaps || r.Role == kinds.Workload && !r.RunOnce && r.KeepAddresses == nil
}

// isStaged is also false of an object that goes to only one cluster, since no earlier stage could try its edits.
func isStaged(r *workspace.Resource, original *unstructured.Unstructured) bool {
	return mayBeStaged(r) && !placement.InOneCluster(r, original)
}

// overridesOf returns those that target an object of a unit. A ConfigMap can be a part of several units, and so has every Placement's.
func overridesOf(p *placement.Placer, u placement.Unit, r *workspace.Resource, name string) override.Set {
	if r.Name == kinds.ConfigMaps {
		return p.OverridesFor(r.GroupKind(), name)
	}
	return override.Of(u.Label.Placement, u.Policy.PlacementSpec).For(r.GroupKind(), name)
}

// withOverrides makes an edit of an override count as one of the objects that it targets.
func withOverrides(overrides override.Set, content string) string {
	if len(overrides) > 0 {
		return content + origin.Digest(overrides.Text())
	}
	return content
}

// summary is what a unit's revision needs of one version of an original.
type summary struct {
	version string
	// content is empty unless the original is staged.
	content string
	named   []podspec.Reference
}

// summaries spare a look at a large unit the decoding of all that has not changed.
type summaries map[workspace.Ref]summary

// contentsOf returns the digests of a unit's workloads, and of the ConfigMaps that those name.
func (c *controller) contentsOf(ctx context.Context, u placement.Unit, before summaries) (contents, summaries, error) {
	all, after := contents{digests{}, map[string]map[string]string{}}, summaries{}
	members, err := c.placer.Originals(u)
	if err != nil {
		return all, before, err
	}
	add := func(m workspace.Relative) (named []podspec.Reference, _ error) {
		ref := workspace.Ref{Resource: m.Resource.Name, Namespace: m.Namespace, Name: m.Name}
		s, err := summarize(ctx, m, before[ref])
		if after[ref] = s; s.content != "" {
			overrides := overridesOf(c.placer, u, m.Resource, m.Name)
			all.digests[ref], named = withOverrides(overrides, s.content), append(overrides.References(m.Resource.Kind), s.named...)
			if ref.Resource != kinds.ConfigMaps {
				all.count(ref.Resource, ref)
			}
		}
		return named, err
	}
	addConfigMap := func(ref workspace.Ref) error {
		configMaps := c.views.Resources.Get(kinds.ConfigMaps)
		if _, has := all.digests[ref]; has {
			return nil
		} else if configMaps == nil {
			return c.views.Resources.NotRunning(kinds.ConfigMaps)
		}
		all.digests[ref] = ""
		err := workspace.Listed(configMaps.Upstream, ref.Namespace)
		if o := configMaps.Upstream.Get(ref.Namespace, ref.Name); err == nil && o != nil && !o.Deleting {
			_, err = add(workspace.Relative{Object: o, Resource: configMaps})
		}
		return err
	}
	for _, m := range members {
		if m.Resource.Role != kinds.Workload || !mayBeStaged(m.Resource) {
			continue
		}
		named, err := add(m)
		for _, n := range named {
			if ref := (workspace.Ref{Resource: n.Resource, Namespace: m.Namespace, Name: n.Name}); err == nil && n.Resource == kinds.ConfigMaps && n.Name != marks.RootCA {
				err = addConfigMap(ref)
				all.count(m.Resource.Name, ref)
			}
		}
		if err != nil {
			return all, before, err
		}
	}
	return all, after, nil
}

func summarize(ctx context.Context, m workspace.Relative, known summary) (summary, error) {
	if known.version == m.ResourceVersion {
		return known, nil
	}
	whole, err := m.Resource.Upstream.Load(ctx, m.Object)
	if err != nil {
		return summary{}, err
	}
	s := summary{version: m.ResourceVersion}
	if isStaged(m.Resource, whole.Content) {
		s.content, s.named = translate.Revision(m.Resource.Kind, whole.Content), translate.References(m.Resource.Kind, whole.Content)
	}
	return s, nil
}
