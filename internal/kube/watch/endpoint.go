package watch

import (
	"context"
	"errors"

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
}

// Request starts one for a namespace, or for none.
func (e Endpoint) Request(verb, namespace string) *rest.Request {
	prefix := "/apis/" + e.Resource.Group
	if e.Resource.Group == "" {
		prefix = "/api"
	}
	return e.Client.Verb(verb).AbsPath(prefix, e.Resource.Version).NamespaceIfScoped(namespace, namespace != "").Resource(e.Resource.Resource)
}

// Fetch sends a request whose answer is one object.
func Fetch(ctx context.Context, request *rest.Request) (*Object, error) {
	text, err := answer(ctx, request)
	if err != nil {
		return nil, err
	}
	return parse(text, ""), nil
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
