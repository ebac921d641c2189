package workload

import (
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/apply"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
	"github.com/kcp-syncer/syncer/internal/report"
	"github.com/kcp-syncer/syncer/internal/rules/translate"
	"github.com/kcp-syncer/syncer/internal/workspace"
)

// classRetry is how soon a workload looks again for a PriorityClass that neither side has.
const classRetry = 10 * time.Second

// classes finds out which of the classes that an original names were made in the workspace. It asks kcp only about those that
// the cluster lacks, and so needs no cache there.
type classes struct {
	// Both are by resource. The cluster's volumes are known only if they are shown.
	upstream, cluster map[string]apply.Client
	remarks           *report.Remarks
}

func newClasses(ctx context.Context, views *workspace.Views, remarks *report.Remarks) classes {
	c := classes{map[string]apply.Client{}, map[string]apply.Client{}, remarks}
	for _, name := range translate.ClassResources {
		wanted, _ := views.Resources.Wanted().Get(name)
		if wanted.Err != nil {
			continue
		}
		if wanted.Shown {
			c.cluster[name] = views.Cluster.Whole(ctx, wanted.GroupVersionResource)
		}
		if wanted.Shown || wanted.Served && name == translate.Volumes && !views.Scope.Narrow {
			c.upstream[name] = workspace.NewClient(views.Upstream.Server, wanted.GroupVersionResource, watch.Config{})
		}
	}
	return c
}

// ownPriorities returns the PriorityClasses to leave out of the copy. It refuses an original that comes to name any other class
// of the workspace's own.
func (c classes) ownPriorities(ctx context.Context, o *object, source *unstructured.Unstructured) (names []string, _ error) {
	for _, class := range translate.Classes(o.resource.Kind, source) {
		isPriority := class.Resource == translate.PriorityClasses
		if o.copy != nil && isPriority && slices.Contains(translate.OwnClasses(o.copy.Content), class.Name) {
			names = append(names, class.Name)
			continue
		}
		// What the copy names already stays, unless it is a class that keeps new Pods from being made.
		if o.copy != nil && (!isPriority || o.resource.RunOnce) && slices.Contains(translate.Classes(o.resource.Kind, o.copy.Content), class) {
			continue
		}
		switch own, missing, err := c.find(ctx, class); {
		case err != nil:
			return nil, err
		case own && !isPriority:
			return nil, &queue.Problem{Err: class.Refusal(), Reason: api.ReasonInvalid}
		case own:
			names = append(names, class.Name)
		case missing && isPriority && o.Turn != nil: // A trial has no turn.
			o.After(classRetry)
		}
	}
	return names, nil
}

// find reports whether only the workspace has a class, which a user has made, or whether neither side has it.
func (c classes) find(ctx context.Context, class translate.Class) (own, missing bool, _ error) {
	upstream, served := c.upstream[class.Resource]
	if !served {
		return false, false, nil
	}
	if cluster, known := c.cluster[class.Resource]; known {
		if err := workspace.Listed(cluster, ""); err != nil || cluster.Get("", class.Name) != nil {
			return false, false, err
		}
	}
	found, err := upstream.Fetch(ctx, "", class.Name)
	if apierrors.IsNotFound(err) {
		err = nil // The resource is not served so far.
	}
	return found != nil && len(translate.ShownBy(found.Decode())) == 0, found == nil, err
}

// announce tells the owner when a copy first goes without a PriorityClass.
func (c classes) announce(o *object, want *translate.Copy) {
	for _, name := range translate.OwnClasses(want.Object) {
		if o.copy == nil || !slices.Contains(translate.OwnClasses(o.copy.Content), name) {
			c.remarks.Flash(o.Ref, api.ReasonDefaultPriority, "the PriorityClass "+name+" was made in the workspace, so the Pods run with the "+
				"cluster's default priority: to rank them, name a class that comes from the cluster")
		}
	}
}

// checkStorage refuses a copy that names another cluster's StorageClass. The cluster would take it, and never give it a volume.
func (c classes) checkStorage(ctx context.Context, o *object, want *translate.Copy) error {
	cluster, known := c.cluster[translate.StorageClasses]
	for _, class := range translate.Classes(o.resource.Kind, want.Object) {
		if !known || class.Resource != translate.StorageClasses || cluster.Get("", class.Name) != nil {
			continue
		}
		if _, missing, err := c.find(ctx, class); err != nil {
			return err
		} else if !missing && cluster.Get("", class.Name) == nil {
			return queue.Problemf(api.ReasonRefused, "the cluster has no StorageClass %s", class.Name)
		}
	}
	return nil
}
