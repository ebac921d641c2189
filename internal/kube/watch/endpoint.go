package watch

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

var errNotJSON = errors.New("the server's answer is not an object in JSON")

// Endpoint is one resource of one server. It makes requests as the dynamic client does, but leaves the
// answers undecoded.
type Endpoint struct {
	Client   rest.Interface
	Resource schema.GroupVersionResource
	Marks    Marks
}

// Request starts one for a namespace, or for none.
func (e Endpoint) Request(verb, namespace string) *rest.Request {
	prefix := "/apis/" + e.Resource.Group
	if e.Resource.Group == "" {
		prefix = "/api"
	}
	return e.Client.Verb(verb).AbsPath(prefix, e.Resource.Version).NamespaceIfScoped(namespace, namespace != "").Resource(e.Resource.Resource)
}

// Fetch sends a request whose answer is one object. It returns the JSON of the managedFields apart, since no Object keeps them.
func (e Endpoint) Fetch(ctx context.Context, request *rest.Request) (_ *Object, managedFields string, _ error) {
	text, err := answer(ctx, request)
	if err != nil {
		return nil, "", err
	}
	return e.Marks.parse(text, ""), strings.Clone(gjson.Get(text, "metadata.managedFields").Raw), nil
}

// FetchList sends a request whose answer is a list, in one page.
func (e Endpoint) FetchList(ctx context.Context, request *rest.Request) ([]*Object, error) {
	objects, _, err := e.fetchPage(ctx, request)
	return objects, err
}

func (e Endpoint) fetchPage(ctx context.Context, request *rest.Request) (objects []*Object, metadata gjson.Result, err error) {
	text, err := answer(ctx, request)
	if err != nil {
		return nil, metadata, err
	}
	list := gjson.Parse(text).Map()
	// The items of a built-in kind do not say what they are.
	typeMeta := fmt.Sprintf(`"apiVersion":%q,"kind":%q,`, list["apiVersion"].Str, strings.TrimSuffix(list["kind"].Str, "List"))
	for _, item := range list["items"].Array() {
		if !item.IsObject() {
			return nil, metadata, errNotJSON
		}
		objects = append(objects, e.Marks.parse(item.Raw, typeMeta))
	}
	return objects, list["metadata"], nil
}

func answer(ctx context.Context, request *rest.Request) (string, error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return "", err
	}
	data, _ := result.Raw()
	if text := string(data); gjson.Valid(text) && gjson.Parse(text).IsObject() {
		return text, nil
	}
	return "", errNotJSON
}
