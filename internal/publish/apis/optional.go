package apis

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/kube/catalog"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/rules/kinds"
	"github.com/kcp-syncer/syncer/internal/rules/resources"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// recheck is how often an agent that does without a resource looks whether it has been given the rights.
const recheck = time.Minute

var errGranted = errors.New("the agent's rights have changed: starting over")

// Optional finds the optional resources that the agent may not use in one workspace. It only reads: the right to list
// a resource is granted together with the others that its use takes.
type Optional struct {
	// Config has the resources that the settings name as Wanted.
	workspace.Config

	off []string
}

// Narrow returns what takes the place of Wanted.
func (o *Optional) Narrow(ctx context.Context) (_ func() resources.Set, err error) {
	if o.off, err = o.denied(ctx, o.Empty); len(o.off) == 0 {
		return o.Wanted, err
	}
	return func() resources.Set {
		return o.Wanted().Without(func(r resources.Resource) bool { return slices.Contains(o.off, r.Name) })
	}, err
}

// Run ends the controllers once Narrow would leave out something else.
func (o *Optional) Run(ctx context.Context) {
	if len(o.off) == 0 {
		return
	}
	_ = wait.PollUntilContextCancel(ctx, recheck, false, func(ctx context.Context) (bool, error) {
		if off, err := o.denied(ctx, &workspace.Empty{}); err == nil && !slices.Equal(off, o.off) {
			o.End(errGranted)
		}
		return false, nil
	})
}

func (o *Optional) denied(ctx context.Context, empty *workspace.Empty) (names []string, _ error) {
	optional := slices.DeleteFunc(slices.Clone(o.Wanted().All), func(r resources.Resource) bool { return !r.Optional() })
	outcomes := make([]error, len(optional))
	var trying sync.WaitGroup
	for i, r := range optional {
		trying.Go(func() { outcomes[i] = o.try(ctx, r, empty) })
	}
	trying.Wait()
	for i, r := range optional {
		err := outcomes[i]
		if connect.Unpermitted(err) {
			names = append(names, r.Name)
		} else {
			err = nil // Any other trouble is for the resource's watches to meet, and to report.
		}
		_ = o.Gaps.Note(r.Name, err)
	}
	// Earlier releases could list EndpointSlices, to mirror them. The rights to sync them came with those for Endpoints.
	endpoints, _ := o.Wanted().Get(kinds.Endpoints)
	if i := slices.Index(names, kinds.Endpoints); i >= 0 && endpoints.Synced {
		names = slices.Insert(names, i, kinds.EndpointSlices)
	}
	return names, ctx.Err()
}

func (o *Optional) try(ctx context.Context, r resources.Resource, empty *workspace.Empty) error {
	if !r.Synced && !r.Mirrored && !r.Shown {
		_, err := o.Server.Metadata.Resource(workspace.CRDs).Get(ctx, catalog.CRDName(r.GroupResource()), metav1.GetOptions{})
		return err
	}
	var mapped []string
	for _, name := range o.Options.Namespaces {
		if o.Options.ExistingNamespaces {
			mapped = append(mapped, o.Translator.Map(name))
		}
	}
	list, err := listInAny(ctx, o.Server, r.GroupVersionResource, o.Options.Namespaces)
	if connect.Unpermitted(err) {
		return err
	} else if err == nil && len(o.Options.Namespaces) == 0 && len(list.Items) == 0 && list.Continue == "" {
		empty.Note(r.GroupVersionResource, list.ResourceVersion)
	}
	_, err = listInAny(ctx, o.Caches.Server, r.GroupVersionResource, mapped)
	return err
}

// listInAny is denied only if it is in all of the namespaces, since some of them may not exist yet.
func listInAny(ctx context.Context, server *connect.Server, resource schema.GroupVersionResource, namespaces []string) (list metav1.PartialObjectMetadataList, err error) {
	if len(namespaces) == 0 {
		namespaces = []string{metav1.NamespaceAll}
	}
	for _, namespace := range namespaces {
		request := watch.Endpoint{Client: server.REST, Resource: resource}.Request(http.MethodGet, namespace)
		if err = connect.Do(ctx, request.Param("limit", "1").MaxRetries(0), &list); !connect.Unpermitted(err) {
			break
		}
	}
	return list, err
}
