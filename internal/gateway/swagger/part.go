// Package swagger makes a workspace's OpenAPI v2 out of its OpenAPI v3, for Helm 3, Terraform and older clients. kcp's own
// v2 has neither CRDs nor the published kinds.
//
// The v3 document of each version of a group becomes a Part. A Part is encoded once, is shared by all workspaces that have
// the same document, and is copied into each answer.
package swagger

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	openapiv2 "github.com/google/gnostic-models/openapiv2"
	"google.golang.org/protobuf/proto"
)

type digest [sha256.Size]byte

// Part is what one v3 document adds to the v2 document. It never changes.
type Part struct {
	// source is the digest of the v3 document.
	source             digest
	paths, definitions []entry
	// unfit says why the document could not be converted, so that this is not tried again.
	unfit string
}

// entry is one path or definition.
type entry struct {
	name string
	// json is a member of an object, as in "name":{}.
	json []byte
	// protobuf is a whole document that has nothing else. Messages that follow each other are read as one.
	protobuf []byte
}

// convert takes one entry at a time, since a parsed schema is many times the size of its text.
func convert(v3 []byte) (_ *Part, err error) {
	var document struct {
		Paths      map[string]json.RawMessage `json:"paths"`
		Components struct {
			Schemas map[string]json.RawMessage `json:"schemas"`
		} `json:"components"`
	}
	if err := json.Unmarshal(v3, &document); err != nil {
		return nil, err
	}
	part := &Part{source: sha256.Sum256(v3)}
	if part.paths, err = convertEach(document.Paths, pathV2, `"paths":{%s}`); err != nil {
		return nil, err
	}
	part.definitions, err = convertEach(document.Components.Schemas, definitionV2, `"paths":{},"definitions":{%s}`)
	return part, err
}

// convertEach converts the members of an object. place says where such a member goes in a document.
func convertEach[V3, V2 any](members map[string]json.RawMessage, convert func(V3) V2, place string) (entries []entry, _ error) {
	for _, name := range slices.Sorted(maps.Keys(members)) {
		var v3 V3
		if err := json.Unmarshal(members[name], &v3); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		object, err := json.Marshal(map[string]V2{name: convert(v3)})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		e := entry{name: name, json: object[1 : len(object)-1]}
		if e.protobuf, err = protobufOf(fmt.Sprintf(place, e.json)); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// protobufOf encodes a document that has only these members.
func protobufOf(members string) ([]byte, error) {
	parsed, err := openapiv2.ParseDocument([]byte(`{"swagger":"2.0","info":{"title":"","version":""},` + members + `}`))
	if err != nil {
		return nil, err
	}
	return proto.Marshal(&openapiv2.Document{Paths: parsed.Paths, Definitions: parsed.Definitions})
}

// FromGoTypes reports whether the document describes Kubernetes' own types, and not CRDs that stand in for them.
func (p *Part) FromGoTypes() bool {
	return !slices.ContainsFunc(p.definitions, func(e entry) bool {
		return !strings.HasPrefix(e.name, "io.k8s.api.") && !strings.HasPrefix(e.name, "io.k8s.apimachinery.")
	})
}

// Size returns the memory that it takes.
func (p *Part) Size() (bytes int) {
	for _, e := range slices.Concat(p.paths, p.definitions) {
		bytes += len(e.name) + cap(e.json) + cap(e.protobuf)
	}
	return bytes + len(p.unfit)
}
