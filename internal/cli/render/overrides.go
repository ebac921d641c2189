package render

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/input/manifest"
	"github.com/kcp-syncer/syncer/internal/printable"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/override"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
)

// placements has the overrides of the input's Placements, by their names. A Placement that is refused has none.
type placements map[string]override.Set

func isPlacement(d manifest.Document) bool {
	return d.Err == nil && d.Object.GroupVersionKind() == api.GroupVersion.WithKind("Placement")
}

// add judges a Placement as the workspace would.
func (p placements) add(d manifest.Document) *Result {
	result := &Result{Place: fmt.Sprintf("%s: Placement %s", d.Place, printable.Line(d.Object.GetName()))}
	var typed api.Placement
	if result.Err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(d.Object.Object, &typed, true); result.Err != nil {
		return result
	}
	overrides := override.Of(typed.Name, typed.Spec)
	if result.Err = overrides.Check(); result.Err == nil {
		p[typed.Name], result.Note = overrides, "its overrides apply to what it places, for the cluster that --sync-target-name and --labels describe"
	}
	return result
}

// placementsOf returns the Placements that an object goes by. The input's only one counts for an object with no label at all.
func (r *renderer) placementsOf(o *Result) []string {
	label := o.targetLabel()
	if namespace := r.input[key{kinds.Namespaces, "", o.Original.GetNamespace()}]; namespace != nil {
		label = label.Or(namespace.targetLabel())
	}
	if !label.Set && len(r.placements) == 1 {
		return slices.Collect(maps.Keys(r.placements))
	}
	names := []string{label.Placement}
	if o.targetLabel().Set || o.resource.name != kinds.ConfigMaps {
		return names
	}
	return append(names, slices.DeleteFunc(slices.Clone(r.namedUnder[o.key()]), func(name string) bool { return name == label.Placement })...)
}

// override returns an original as its Placements make it for the cluster, and the Translator for that.
func (r *renderer) override(o *Result) (*unstructured.Unstructured, *translate.Translator, error) {
	var all override.Set
	names := r.placementsOf(o)
	for _, name := range names {
		all = append(all, r.placements[name]...)
	}
	for _, ref := range translate.References(o.resource.Kind, o.Original) {
		named := key{ref.Resource, o.Original.GetNamespace(), ref.Name}
		r.namedUnder[named] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.namedUnder[named], names))))
	}
	changed, err := all.Apply(o.resource.Kind, o.Original, override.Cluster{Name: r.Target, Labels: r.settings.Labels})
	translator := *r.Translator
	translator.Overridden = changed != o.Original
	return changed, &translator, err
}
