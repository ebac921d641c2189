package podspec

import (
	"cmp"
	"fmt"
	"maps"
)

// foldPorts drops exact repeats. Two ports that share only their number stay, since a Service or a probe
// may use either name.
func foldPorts(container *object) {
	foldList(container, "ports", nil, func(port *object) string {
		fields := maps.Clone(port.fields)
		fields["protocol"] = cmp.Or(port.text("protocol"), "TCP")
		return fmt.Sprintf("%#v", fields) // fmt sorts a map's keys
	})
}

func foldPullSecrets(spec *object) {
	foldList(spec, "imagePullSecrets", nil, func(secret *object) string { return secret.text("name") })
}

func foldHostAliases(spec *object) {
	merge := func(first, repeat *object) {
		if more := get[[]any](repeat, "hostnames"); len(more) > 0 {
			first.fields["hostnames"] = append(get[[]any](first, "hostnames"), more...)
		}
	}
	foldList(spec, "hostAliases", merge, func(alias *object) string { return alias.text("ip") })
}

// foldList keeps the first of the items that share an identity. If merge is given, it sees each of the others.
func foldList(parent *object, key string, merge func(first, repeat *object), identity func(*object) string) {
	items := parent.list(key)
	firsts := map[string]*object{}
	var kept []any
	for _, item := range items {
		id := identity(item)
		if first := firsts[id]; first == nil {
			firsts[id] = item
			kept = append(kept, item.fields)
		} else if merge != nil {
			merge(first, item)
		}
	}
	if len(kept) < len(items) {
		parent.fields[key] = kept
	}
}
