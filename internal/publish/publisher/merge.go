package publisher

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/kcp-syncer/syncer/internal/publish/crds"
)

// mergeCRD makes a change, and returns the CRD's metadata. Other clusters' agents may be writing the same CRD, so it
// starts over after a conflict. exists says whether the CRD is expected to be there, and saves a read if it is not.
func (s server) mergeCRD(ctx context.Context, c crds.Change, exists bool) (result *metav1.ObjectMeta, created bool, err error) {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	err = retry.OnError(retry.DefaultBackoff, raced, func() (err error) {
		var stored json.RawMessage
		if exists {
			err = ignoreNotFound(s.do(ctx, "reading the CRD "+c.Name, s.get(crdPath, c.Name), &stored))
		}
		if err == nil {
			result, err = s.mergeOnce(ctx, c, stored)
		}
		created, exists = err == nil && stored == nil, true
		return err
	})
	if apierrors.IsInvalid(err) && !c.DropRules {
		c.DropRules = true
		return s.mergeCRD(ctx, c, true)
	}
	return result, created, err
}

func (s server) mergeOnce(ctx context.Context, c crds.Change, stored []byte) (*metav1.ObjectMeta, error) {
	current, body, err := applyToJSON(c, stored)
	if err == nil && current != nil {
		err = s.checkStaying(current)
	}
	if err != nil || body == nil {
		return current, err
	}
	return s.writeCRD(ctx, c.Name, body, current != nil)
}

// decoding lets one CRD at a time be held as structs. That of Pods then takes megabytes, and every resource of every
// workspace may be published at once. The lock is never held across a request, so a slow server delays no other.
var decoding sync.Mutex

// applyToJSON is Change.ApplyTo from JSON to JSON. It also returns the metadata of the stored CRD, if there is one.
func applyToJSON(c crds.Change, stored []byte) (metadata *metav1.ObjectMeta, body []byte, err error) {
	decoding.Lock()
	defer decoding.Unlock()
	var current *apiextensionsv1.CustomResourceDefinition
	if stored != nil {
		if err := json.Unmarshal(stored, &current); err != nil {
			return nil, nil, fmt.Errorf("decoding the CRD %s: %w", c.Name, err)
		}
		metadata = current.ObjectMeta.DeepCopy()
	}
	next, err := c.ApplyTo(current)
	if next != nil {
		body, err = json.Marshal(next)
	}
	return metadata, body, err
}
