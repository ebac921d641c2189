package connect

import (
	"context"
	"encoding/json"

	"k8s.io/client-go/rest"
)

// Do sends a request, and decodes its answer from JSON into a value of any type.
func Do(ctx context.Context, request *rest.Request, into any) error {
	result := request.Do(ctx)
	if err := result.Error(); err != nil { // Only this has the server's own words.
		return err
	}
	body, _ := result.Raw()
	return json.Unmarshal(body, into)
}
