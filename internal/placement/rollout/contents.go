package rollout

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/placement"
	"github.com/kcp-syncer/syncer/internal/placement/decision/stages"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/origin"
	marks "github.com/kcp-syncer/syncer/internal/rules/placement"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
	"github.com/kcp-syncer/syncer/pkg/podspec"
)

// digests has the revision of each object that a unit's stages hold back. That of a ConfigMap which is named and absent is empty.
type digests map[workspace.Ref]string

func (d digests) revision(u placement.Unit) stages.Revision {
	byResource := map[string]map[string]string{}
	for ref, digest := range d {
		if byResource[ref.Resource] == nil {
			byResource[ref.Resource] = map[string]string{}
		}
		byResource[ref.Resource][ref.Name] = digest
	}
	return stages.NewRevision(string(u.Object.UID), byResource)
}

// mayBeStaged is false of the kinds whose edits always pass at once: Secrets, limits, addresses, claims, and what runs once.
func mayBeStaged(r *workspace.Resource) bool {
	return r.Name == kinds.ConfigMaps || r.Role == kinds.Workload && !r.RunOnce && r.KeepAddresses == nil
}

// isStaged is also false of an object that goes to only one cluster, since no earlier stage could try its edits.
func isStaged(r *workspace.Resource, original *unstructured.Unstructured) bool {
	return mayBeStaged(r) && !placement.InOneCluster(r, original)
}

// withOverrides makes an edit of an override count as one of the objects that it targets.
func withOverrides(p *placement.Placer, r *workspace.Resource, name, content string) string {
	if overrides := p.OverridesFor(r.GroupKind(), name); overrides != nil {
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
func (c *controller) contentsOf(ctx context.Context, u placement.Unit, before summaries) (digests, summaries, error) {
	members, err := c.placer.Originals(u)
	if err != nil {
		return nil, before, err
	}
	all, after := digests{}, summaries{}
	add := func(m workspace.Relative) (named []podspec.Reference, _ error) {
		ref := workspace.Ref{Resource: m.Resource.Name, Namespace: m.Namespace, Name: m.Name}
		s, err := summarize(ctx, m, before[ref])
		if after[ref] = s; s.content != "" {
			all[ref] = withOverrides(c.placer, m.Resource, m.Name, s.content)
			named = append(c.placer.OverridesFor(m.Resource.GroupKind(), m.Name).References(m.Resource.Kind), s.named...)
		}
		return named, err
	}
	configMaps := c.views.Resources.Get(kinds.ConfigMaps)
	for _, m := range members {
		if m.Resource.Role != kinds.Workload || !mayBeStaged(m.Resource) {
			continue
		}
		named, err := add(m)
		for _, n := range named {
			ref := workspace.Ref{Resource: n.Resource, Namespace: m.Namespace, Name: n.Name}
			if _, has := all[ref]; has || err != nil || n.Resource != kinds.ConfigMaps || n.Name == marks.RootCA {
				continue
			} else if configMaps == nil {
				return nil, before, c.views.Resources.NotRunning(kinds.ConfigMaps)
			}
			all[ref], err = "", workspace.Listed(configMaps.Upstream, m.Namespace)
			if o := configMaps.Upstream.Get(m.Namespace, n.Name); err == nil && o != nil && !o.Deleting {
				_, err = add(workspace.Relative{Object: o, Resource: configMaps})
			}
		}
		if err != nil {
			return nil, before, err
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
