package publish

import (
	"context"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
)

// merging is what a server does with a keyed list in a strategic merge patch of a CRD's object.
type merging int

const (
	mergingUnknown merging = iota
	mergesLists
	// replacesLists takes the entries that the client changed for the whole list, and drops the others.
	replacesLists
)

// build identifies a server, so that its workspaces share one probe and an upgrade brings a new one.
type build struct {
	host    string
	version version.Info
}

// guard shapes a schema so that the server refuses what it would get wrong. A patch fails when it reaches into
// a field that the schema does not declare, so each field that needs a patch strategy is left undeclared.
// Lists that remain are replaced whole, as their clients intend, so what they hold can stay.
func guard(object *props) {
	for name, field := range object.Properties {
		if needsStrategy(field) {
			undeclare(object, name)
		} else {
			guard(&field)
			object.Properties[name] = field
		}
	}
}

func needsStrategy(field props) bool { return field.XListType != nil || field.XMapType != nil }

// needsGuard decides the shape of a CRD. Without evidence, a new one is guarded and an old one stays as it is.
func (p *Publisher) needsGuard(ctx context.Context, def definition, current mark) (bool, error) {
	if def.from != fromOpenAPI || !catalog.Native(def.group) {
		return false, nil // Other groups take no strategic merge patches at all.
	}
	m, err := p.merging(ctx)
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return false, err
	}
	if m == mergingUnknown {
		return current.guarded || current.from == "", nil
	}
	return m == replacesLists, nil
}

func (p *Publisher) merging(ctx context.Context) (merging, error) {
	info, err := p.survey.Load().version(ctx)
	if err != nil {
		return mergingUnknown, err
	}
	return p.source.cache.Load().merging.get(ctx, build{p.upstream.get().URL().Host, info}, func() (merging, error) {
		// That group is in every workspace, is served from CRDs, and has keyed lists.
		doc, err := p.upstream.readOpenAPI(ctx, KCPAPIs)
		return doc.merging(), err
	})
}

// merging sees what the server has made of the keyed lists in its own CRDs. It patches by the models that it
// publishes, so a list merges exactly if it has that strategy here. Trying a patch, even as a dry run, would
// need a stored object and the right to create one.
func (d document) merging() merging {
	found := mergingUnknown
	for name, model := range d.Components.Schemas {
		if strings.HasPrefix(name, "io.k8s.") {
			continue // These models come from Go types, not from CRDs.
		}
		for _, list := range model.keyedLists() {
			if !list.patchedBy("merge") {
				return replacesLists
			}
			found = mergesLists
		}
	}
	return found
}

func (n *node) keyedLists() []*node {
	if len(n.ListMapKeys) > 0 {
		return []*node{n}
	}
	var lists []*node
	for _, field := range n.Properties {
		lists = append(lists, field.keyedLists()...)
	}
	return lists
}

// MergesLists reports whether a workspace is known to merge keyed lists in a strategic merge patch.
func MergesLists(ctx context.Context, cfg *rest.Config, hc *http.Client) (bool, error) {
	upstream, err := newServer("upstream", cfg, hc)
	if err != nil {
		return false, err
	}
	doc, err := upstream.readOpenAPI(ctx, KCPAPIs)
	return err == nil && doc.merging() == mergesLists, err
}
