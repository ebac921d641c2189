package gateway

import (
	"context"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/gateway/tunnel"
)

const (
	// deletionLag bounds the wait for an agent that is slow or away. The answer then shows the object as being deleted.
	deletionLag = 10 * time.Second
	// maxDeleted bounds the part of an answer that is held in memory meanwhile.
	maxDeleted = 4 << 20
)

// deletions holds the answer to a deletion until the agents have let go of the object, where a plain cluster would have removed
// it at once. Otherwise the caller's next write to that name would land on the object that is about to go.
type deletions struct{ kcp *upstream }

// takes leaves out the agents, who would wait for themselves.
func (deletions) takes(r *http.Request, a address) bool {
	return r.Method == http.MethodDelete && !fromAgent(r) &&
		(a.name != "" && a.subresource == "" || collectionPath.MatchString(r.URL.Path))
}

func (h deletions) serve(w http.ResponseWriter, r *http.Request, a address) error {
	body, err := readBody(w, r)
	if err != nil {
		return err
	}
	r.Header.Set("Accept", runtime.ContentTypeJSON)
	r.Header.Del("Accept-Encoding")
	options := deleteOptionsOf(r, body)
	collection := r.URL.Path
	if a.name != "" {
		collection = path.Dir(a.object)
	}
	proxy := h.kcp.proxy()
	proxy.ModifyResponse = func(answer *http.Response) error {
		going := goneAtOnce(gjson.ParseBytes(peek(answer, maxDeleted)), options)
		c, unknown := h.kcp.callerOf(r, "")
		gone := len(options.DryRun) > 0 || unknown == nil && awaitGone(r.Context(), c, collection, going)
		if !gone || len(going) == 0 || a.name == "" || returnsDeleted[a.resource] {
			return nil
		}
		return tunnel.ReplaceBody(answer, func([]byte) ([]byte, error) { return json.Marshal(success(a, going[0])) })
	}
	proxy.ServeHTTP(w, r)
	return nil
}

// returnsDeleted has the resources for which a cluster answers a deletion with the object, even if that has gone.
var returnsDeleted = map[string]bool{
	"pods": true, "services": true, "persistentvolumeclaims": true, "resourcequotas": true, "resourceclaims": true, "resourceclaimtemplates": true,
}

// success is a cluster's answer for an object of any other resource that has gone.
func success(a address, deleted gjson.Result) metav1.Status {
	return metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusSuccess,
		Details: &metav1.StatusDetails{Group: a.group, Kind: a.resource, Name: a.name, UID: types.UID(deleted.Get("metadata.uid").Str)},
	}
}

// deleteOptionsOf leaves it to kcp to refuse what cannot be read.
func deleteOptionsOf(r *http.Request, body []byte) (options metav1.DeleteOptions) {
	if query := r.URL.Query(); len(body) == 0 {
		_ = metav1.Convert_url_Values_To_v1_DeleteOptions(&query, &options, nil)
	} else {
		decoded, _ := decodeTyped(body, new(metav1.SchemeGroupVersion.WithKind("DeleteOptions")), &options)
		if given, fits := decoded.(*metav1.DeleteOptions); fits {
			options = *given
		}
	}
	return options
}

// goneAtOnce returns the objects in an answer that only the agents' finalizers keep, and that a plain cluster would not have kept.
func goneAtOnce(answer gjson.Result, options metav1.DeleteOptions) (objects []gjson.Result) {
	if objects = []gjson.Result{answer}; answer.Get("items").IsArray() {
		objects = answer.Get("items").Array()
	}
	if options.PropagationPolicy != nil && *options.PropagationPolicy == metav1.DeletePropagationForeground {
		return nil
	}
	return slices.DeleteFunc(objects, func(o gjson.Result) bool {
		finalizers := o.Get("metadata.finalizers").Array()
		others := slices.ContainsFunc(finalizers, func(f gjson.Result) bool {
			return !strings.HasPrefix(f.Str, api.Prefix) && f.Str != metav1.FinalizerOrphanDependents
		})
		return len(finalizers) == 0 || others || lingers(o, options)
	})
}

// lingers reports whether a plain cluster too keeps the object for a while: a Pod for its grace period, and a claim or a load
// balancer until its controller has had a look.
func lingers(o gjson.Result, options metav1.DeleteOptions) bool {
	switch o.Get("apiVersion").Str + " " + o.Get("kind").Str {
	case "v1 Pod":
		phase, grace := o.Get("status.phase").Str, o.Get("spec.terminationGracePeriodSeconds").Int()
		if options.GracePeriodSeconds != nil {
			grace = *options.GracePeriodSeconds
		}
		return grace != 0 && o.Get("spec.nodeName").Str != "" && phase != "Succeeded" && phase != "Failed"
	case "v1 Service":
		return o.Get("status.loadBalancer.ingress").Exists()
	case "v1 PersistentVolumeClaim":
		return true
	}
	return false
}

// awaitGone reports whether all objects have gone. It gives up at any error, as for a caller who may delete the objects but not read them.
func awaitGone(ctx context.Context, c *caller, collection string, objects []gjson.Result) (gone bool) {
	gone = true
	ctx, cancel := context.WithTimeout(ctx, deletionLag)
	defer cancel()
	for _, deleted := range objects {
		pauses := wait.Backoff{Duration: 4 * time.Millisecond, Factor: 1.2, Steps: 27}.DelayFunc()
		err := pauses.Until(ctx, false, true, func(ctx context.Context) (bool, error) {
			var found metav1.PartialObjectMetadata
			err := c.read(ctx, path.Join(collection, deleted.Get("metadata.name").Str), &found)
			return string(found.UID) != deleted.Get("metadata.uid").Str, err
		})
		gone = gone && (err == nil || apierrors.IsNotFound(err))
	}
	return gone
}
