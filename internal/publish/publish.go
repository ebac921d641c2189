// Package publish names the parts of its sub-packages that the agent and the commands use.
package publish

import (
	"net/http"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/publish/apibinding"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
)

// These are described where they are defined.
type (
	Served  = publisher.Served
	Source  = publisher.Source
	Binding = apibinding.Binding
)

// These are described where they are defined.
var (
	KCPAPIs      = apibinding.GroupVersion
	ListBindings = apibinding.List
	FromExports  = apibinding.FromExports
	VersionPath  = catalog.VersionPath
)

// Publisher publishes into one workspace.
type Publisher struct {
	*publisher.Publisher
	source   *Source
	upstream rest.Interface
}

// NewSource returns a Source for the cluster that cfg names.
func NewSource(cfg *rest.Config, hc *http.Client) (*Source, error) {
	cluster, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(cfg), hc)
	return publisher.NewSource(cluster), err
}

// New returns a Publisher for the workspace that cfg names.
func New(source *Source, cfg *rest.Config, hc *http.Client) (*Publisher, error) {
	upstream, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(cfg), hc)
	return &Publisher{publisher.New(source, upstream, false), source, upstream}, err
}

// ReadByName keeps it from listing anything, for a credential that may not.
func (p *Publisher) ReadByName() { p.Publisher = publisher.New(p.source, p.upstream, true) }
