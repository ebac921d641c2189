package apiexport

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/publish/crds"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
)

// largestOffer is many times the size of the largest known CRD.
const largestOffer = 32 << 20

// Offer is what one cluster has of one resource.
type Offer struct {
	API catalog.API `json:"api"`
	// Definitions has one for each version that the export may serve already, and one under "" for an export that serves none of those.
	Definitions map[string]crds.Definition `json:"definitions"`
}

// NewOffer reads a resource's definitions from its cluster.
func NewOffer(ctx context.Context, source *publisher.Source, a catalog.API) (_ Offer, err error) {
	offer, versions := Offer{API: a, Definitions: map[string]crds.Definition{}}, []string{""}
	if len(a.Versions) > 1 {
		versions = append(versions, a.Versions...)
	}
	for _, version := range versions {
		if offer.Definitions[version], err = source.Define(ctx, a, version); err != nil {
			return offer, fmt.Errorf("%s: %w", a.GroupResource(), err)
		}
	}
	return offer, nil
}

// definitionFor prefers the best version that both the cluster and the export's schema serve. The schema may be nil.
func (o Offer) definitionFor(s *resourceSchema) crds.Definition {
	for _, name := range o.API.WantedFirst() {
		def, offered := o.Definitions[name]
		if offered && s != nil && slices.ContainsFunc(s.Spec.Versions, func(v schemaVersion) bool { return v.Name == name && v.Served }) {
			return def
		}
	}
	return o.Definitions[""]
}

// Encode compresses the offer, since a CRD may be larger than a ConfigMap can hold.
func (o Offer) Encode() ([]byte, error) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	err := errors.Join(json.NewEncoder(w).Encode(o), w.Close())
	return packed.Bytes(), err
}

// DecodeOffer is the way back from Encode. It refuses an offer of anything but the given resource.
func DecodeOffer(packed []byte, resource schema.GroupResource) (o Offer, _ error) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return o, err
	}
	if err := json.NewDecoder(io.LimitReader(r, largestOffer)).Decode(&o); err != nil {
		return o, err
	}
	for _, def := range append(slices.Collect(maps.Values(o.Definitions)), o.Definitions[""]) {
		if def.Name != catalog.CRDName(resource) || o.API.GroupResource() != resource {
			return o, fmt.Errorf("it does not define %s", resource)
		}
	}
	return o, nil
}
