// Package export publishes a cluster's APIs once for many workspaces: as an APIExport, with a WorkspaceType that binds it.
// It only ever reads the cluster.
package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kcp-syncer/syncer/internal/config"
	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/publish/apiexport"
	"github.com/kcp-syncer/syncer/internal/publish/publisher"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
)

// Request says which APIs of which cluster go into which export.
type Request struct {
	Settings
	// Options are an agent's, but with an administrator's kubeconfig for the export's workspace.
	config.Options
	// LeaveOut are the resources that each workspace is to get as CRDs all the same.
	LeaveOut []string
	// Out takes what there is to tell the user.
	Out io.Writer
}

// Run makes the export, or widens it. Workspaces see no change until all schemas have been made.
func (r *Request) Run(ctx context.Context) error {
	if err := r.validate(); err != nil {
		return err
	}
	cluster, err := connect.Open(connect.Source{Side: connect.Cluster, Kubeconfig: r.ToKubeconfig, Context: r.ToContext})
	if err != nil {
		return err
	}
	served, err := catalog.Discover(ctx, cluster.Config, cluster.HTTP)
	if err != nil {
		return cluster.Explain(err)
	}
	wanted, leftOut, err := r.choose(served)
	if err != nil {
		return err
	}
	server, err := connect.Open(connect.Source{Side: connect.Upstream, Kubeconfig: r.FromKubeconfig[0], Context: r.FromContext, Path: r.FromCluster, Patient: true})
	if err != nil {
		return err
	}
	provider, err := Open(ctx, server, r.Settings)
	if err != nil {
		return err
	}
	source := publisher.NewSource(cluster.REST)
	for _, a := range withExported(wanted, provider.Export, served) {
		offer, err := apiexport.NewOffer(ctx, source, a)
		if err != nil {
			return cluster.Explain(err)
		}
		if err := provider.Include(ctx, offer); err != nil {
			return err
		}
	}
	if err := provider.Write(ctx); err != nil {
		return err
	}
	r.report(provider, slices.DeleteFunc(leftOut, func(resource schema.GroupResource) bool { return !provider.Has(resource) }))
	return nil
}

func (r *Request) validate() error {
	switch problems := validation.IsDNS1123Label(r.Name); {
	case problems != nil:
		return fmt.Errorf("the name %q: %s", r.Name, problems[0])
	case len(r.FromKubeconfig) != 1:
		return errors.New("give one --from-kubeconfig: an administrator's, for the workspace that is to have the export")
	case r.ToKubeconfig == "" && r.ToContext == "":
		return errors.New("the APIs are read from a cluster: give --to-kubeconfig")
	}
	return r.Settings.Validate()
}

func (r *Request) choose(served *catalog.Catalog) (wanted []catalog.API, leftOut []schema.GroupResource, _ error) {
	for _, name := range r.LeaveOut {
		a, err := served.Resolve(name)
		if err != nil {
			return nil, nil, fmt.Errorf("--leave-out: %w", err)
		}
		leftOut = append(leftOut, a.GroupResource())
	}
	named := resources.Resolve(served.Resolve, r.Options)
	for _, resource := range named.All {
		if !slices.Contains(leftOut, resource.GroupResource()) {
			wanted = append(wanted, resource.API)
		}
	}
	return wanted, leftOut, named.Err()
}

// withExported adds the resources that an earlier run has put into the export and that this cluster serves, so that they are kept up to date too.
func withExported(wanted []catalog.API, e *apiexport.Export, served *catalog.Catalog) []catalog.API {
	for _, resource := range e.Resources() {
		a, err := served.Resolve(resource.String())
		if err == nil && a.GroupResource() == resource && !slices.ContainsFunc(wanted, func(w catalog.API) bool { return w.GroupResource() == resource }) {
			wanted = append(wanted, a)
		}
	}
	return wanted
}

func (r *Request) report(p *Provider, stay []schema.GroupResource) {
	all := p.Outcomes
	say := func(format string, args ...any) { _, _ = fmt.Fprintf(r.Out, format+"\n", args...) }
	if r.DryRun {
		say("Dry run: nothing is changed.")
	}
	for _, line := range []struct {
		words string
		names []string
	}{{"Added", all[apiexport.Added]}, {"Widened", all[apiexport.Widened]}} {
		if line.names != nil {
			say("%s: %s.", line.words, strings.Join(line.names, ", "))
		}
	}
	if p.existed && all[apiexport.Added] != nil {
		say("Note: a workspace that has one of those as a CRD keeps that, and its APIBinding reports the conflict.")
	}
	for _, resource := range stay {
		say("Note: %s stays in the export, since workspaces may have objects of it.", resource)
	}
	if p.hook.URL == "" {
		say("Note: without --webhook-url, a cluster's refusal of a write to these kinds arrives only as an Event.")
	}
	reference := cmp.Or(p.path, p.name) + ":" + r.Name
	say("The export %s has %d resources. Give new workspaces the type %[1]s, or bind an empty one with register --export %[1]s.",
		reference, len(all[apiexport.Added])+len(all[apiexport.Widened])+len(all[apiexport.Unchanged]))
}
