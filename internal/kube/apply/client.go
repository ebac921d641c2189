// Package apply reads and writes the objects of one resource. Answers go into the resource's cache, so that no
// decision rests on a state that is older than the caller's own writes, and every write names the object that
// it is meant for, by UID or resource version.
package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
	"github.com/kcp-syncer/syncer/internal/kube/watch"
)

// Client is one resource on one server, with its cache. A cache that is never started keeps nothing.
type Client struct {
	watch.Store
	Server   *connect.Server
	Resource schema.GroupVersionResource
	endpoint watch.Endpoint
}

// Object is a cached object with the caller's own copy of its content.
type Object struct {
	*watch.Object
	Content *unstructured.Unstructured
	// managedFields is their JSON if the Object is the answer to a write.
	managedFields string
}

// New fills in the Client of config's Endpoint, and its Recovery.
func New(server *connect.Server, config watch.Config) Client {
	config.Client, config.Recovery = server.REST, server.Recovery
	return Client{Store: watch.New(config), Server: server, Resource: config.Resource, endpoint: config.Endpoint}
}

// Part returns a Client that can neither see nor touch objects outside one partition.
func (c Client) Part(name string) Client {
	c.Store = c.Store.Part(name)
	return c
}

func (c Client) request(verb, namespace, name string) (*rest.Request, error) {
	if !c.Covers(namespace, name) {
		return nil, fmt.Errorf("%s %s/%s is outside the partition of this client", c.Resource.GroupResource(), namespace, name)
	}
	request := c.endpoint.Request(verb, namespace)
	if verb != http.MethodPost && name != "" {
		request.Name(name)
	}
	return request, nil
}

func (c Client) send(ctx context.Context, request *rest.Request) (_ *watch.Object, managedFields string, _ error) {
	o, managedFields, err := c.endpoint.Fetch(ctx, request)
	if err != nil {
		return nil, "", c.Server.Explain(err)
	}
	c.Put(o)
	return o, managedFields, nil
}

func decode(o *watch.Object, err error) (*Object, error) {
	if o == nil {
		return nil, err
	}
	return &Object{Object: o, Content: o.Decode()}, nil
}

// Fetch asks the server. It returns nil for an object that the server says is absent.
func (c Client) Fetch(ctx context.Context, namespace, name string) (*watch.Object, error) {
	request, err := c.request(http.MethodGet, namespace, name)
	if err != nil {
		return nil, err
	}
	o, _, err := c.send(ctx, request)
	if absent(err, name) {
		return nil, nil
	}
	return o, err
}

// ManagedFields returns those of an object, or nothing if it has none. It asks the server unless the object is the answer to a write.
func (c Client) ManagedFields(ctx context.Context, o *Object) (json.RawMessage, error) {
	if o.managedFields != "" {
		return json.RawMessage(o.managedFields), nil
	}
	request, err := c.request(http.MethodGet, o.Namespace, o.Name)
	if err != nil {
		return nil, err
	}
	_, managedFields, err := c.endpoint.Fetch(ctx, request)
	return json.RawMessage(managedFields), c.Server.Explain(err)
}

// absent tells a missing object from a missing resource or workspace, which are 404s too.
func absent(err error, name string) bool {
	var status apierrors.APIStatus
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details != nil && details.Name == name
}

// List asks the server for a namespace's objects, or for the one of a name. It takes no right to get.
func (c Client) List(ctx context.Context, namespace, name string) ([]*watch.Object, error) {
	if name != "" {
		name = "metadata.name=" + name
	}
	return c.list(ctx, namespace, "fieldSelector", name)
}

// Select asks the server for a namespace's objects that have some labels.
func (c Client) Select(ctx context.Context, namespace string, with labels.Set) ([]*watch.Object, error) {
	return c.list(ctx, namespace, "labelSelector", with.String())
}

func (c Client) list(ctx context.Context, namespace, parameter, selector string) ([]*watch.Object, error) {
	request, err := c.request(http.MethodGet, namespace, "")
	if err != nil {
		return nil, err
	}
	if selector != "" {
		request.Param(parameter, selector)
	}
	objects, err := c.endpoint.FetchList(ctx, request)
	return objects, c.Server.Explain(err)
}

// Confirm returns queue.ErrStale unless the server has the object in the state that is known, or lacks it likewise.
func (c Client) Confirm(ctx context.Context, namespace, name string, known *watch.Object) error {
	_, err := c.fetchAgain(ctx, namespace, name, known)
	return err
}

func (c Client) fetchAgain(ctx context.Context, namespace, name string, known *watch.Object) (*watch.Object, error) {
	o, err := c.Fetch(ctx, namespace, name)
	if err == nil && ((o == nil) != (known == nil) || o != nil && o.ResourceVersion != known.ResourceVersion) {
		return nil, queue.ErrStale
	}
	return o, err
}

// Whole returns a cached object with its content, from the server if only its metadata is cached.
func (c Client) Whole(ctx context.Context, o *watch.Object) (*watch.Object, error) {
	if o == nil || o.Whole() {
		return o, nil
	}
	return c.fetchAgain(ctx, o.Namespace, o.Name, o)
}

// Load is Whole, decoded. It returns nil for nil.
func (c Client) Load(ctx context.Context, o *watch.Object) (*Object, error) {
	return decode(c.Whole(ctx, o))
}
