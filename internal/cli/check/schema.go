package check

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/kcp-syncer/syncer/pkg/podspec"
)

type props = apiextensionsv1.JSONSchemaProps

// uncovered returns the places of a schema's PodSpecs to which none of the paths leads.
func uncovered(root *props, paths []podspec.Path) []podspec.Path {
	var found []podspec.Path
	for _, place := range podSpecsIn(root, "$") {
		// No path can lead into status or metadata, and nothing runs from there.
		path, err := podspec.ParsePath(place)
		if err == nil && !slices.ContainsFunc(paths, func(p podspec.Path) bool { return covers(p, path) }) {
			found = append(found, path)
		}
	}
	return found
}

func podSpecsIn(s *props, at string) []string {
	switch {
	case s == nil:
		return nil
	case isPodSpec(s):
		return []string{at}
	case s.Items != nil:
		return podSpecsIn(s.Items.Schema, at+"[*]")
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		return podSpecsIn(s.AdditionalProperties.Schema, at+"[*]")
	}
	var places []string
	for _, name := range slices.Sorted(maps.Keys(s.Properties)) {
		places = append(places, podSpecsIn(new(s.Properties[name]), at+"["+strconv.Quote(name)+"]")...)
	}
	return places
}

// isPodSpec tells a PodSpec from two things like it: an overlay that has no room for what the agent writes,
// and an operator's own spec that borrows some of a Pod's fields among many others.
func isPodSpec(s *props) bool {
	containers := s.Properties["containers"].Items
	if containers == nil || containers.Schema == nil ||
		!admits(containers.Schema, "name", "image", "env", "volumeMounts") || !admits(s, "volumes", "automountServiceAccountToken") {
		return false
	}
	known, foreign := corev1.PodSpec{}.SwaggerDoc(), 0
	for name := range s.Properties {
		if _, ok := known[name]; !ok {
			foreign++
		}
	}
	// A few may be those of a later Kubernetes, or of a kind that embeds the PodSpec.
	return 4*foreign <= len(s.Properties)
}

func admits(s *props, fields ...string) bool {
	open := s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields
	return open || !slices.ContainsFunc(fields, func(name string) bool {
		_, declared := s.Properties[name]
		return !declared
	})
}

// anyStep matches one step as podspec.Path spells it.
const anyStep = `(\[\*\]|\.\w+|\['([^'\\]|\\.)*'\])`

// covers reports whether the path leads to all that the place stands for.
func covers(path, place podspec.Path) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(path.String()), `\[\*\]`, anyStep)
	return regexp.MustCompile("^" + pattern + "$").MatchString(place.String())
}
