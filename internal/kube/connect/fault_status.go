package connect

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// refusalsAs500 are the ways in which an API server refuses one object with a 500. Only the text tells them
// from its own failures.
var refusalsAs500 = []string{
	"webhook",                 // one that is down or answers badly
	"failed to create typed",  // server-side apply of a field that the schema lacks
	"failed to convert",       // a value that does not fit the Go type
	"failed to allocate",      // no cluster IP or node port left
	"request is too large",    // etcd's limit
	"message larger than max", // the limit of etcd's client
}

// statusFault diagnoses an answer from the server.
func statusFault(err error, side string) *fault {
	var answer apierrors.APIStatus
	if !errors.As(err, &answer) {
		return nil
	}
	switch status := answer.Status(); {
	case status.Code == http.StatusUnauthorized:
		return &fault{what: "%s rejected the credential (401)",
			remedy: "it is expired, revoked or for another server, so put a new one in the kubeconfig"}
	case status.Code == http.StatusForbidden:
		return permissionFault(status.Message, side)
	case status.Code == http.StatusTooManyRequests:
		return &fault{what: "%s is throttling requests (429)",
			remedy: "if this lasts, lower --qps or give the agent a higher API priority"}
	case status.Code >= http.StatusInternalServerError:
		return serverFault(int(status.Code), status.Message)
	}
	return nil
}

func permissionFault(message, side string) *fault {
	// Admission (Pod Security, a quota, a webhook) answers 403 too, but only authorization names the user.
	if containsAny(message, " is forbidden: ", "admission webhook") && !strings.Contains(message, `forbidden: User "`) {
		return nil
	}
	f := &fault{what: "%s denied permission (403)", detail: steady(message),
		remedy: "grant it to the agent's user with RBAC", lasting: true}
	if side == Upstream {
		f.remedy += ", and check that the workspace exists"
	}
	return f
}

func serverFault(code int, message string) *fault {
	if containsAny(message, refusalsAs500...) {
		return nil
	}
	f := &fault{what: fmt.Sprintf("%%s is failing (%d)", code), remedy: "if this lasts, look at the server's health and log"}
	// The other codes say all that there is to say, and their messages name the request.
	if code == http.StatusInternalServerError {
		f.detail = steady(message)
	}
	return f
}
