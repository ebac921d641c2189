package gateway

import (
	"net/http"

	"github.com/kcp-dev/logicalcluster/v3"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// writerOf returns the caller of a write that has succeeded, in the logical cluster that took the write. It fails if the answer
// names a logical cluster in which the caller may not make that write, as a mount's answer could.
func (u *upstream) writerOf(r *http.Request, resource schema.GroupResource, answer metav1.Object) (*caller, error) {
	c, err := u.callerOf(r, workspacePrefix.FindString(r.URL.Path))
	if err != nil || c.workspace != "" {
		return c, err
	}
	if logicalcluster.From(answer).Empty() { // kcp marks only what it has stored, and so no dry run.
		c, err = c.asMember(r.Context())
	} else {
		c, err = c.inWorkspaceOf(answer)
	}
	if err != nil {
		return nil, err
	}
	return c, c.may(r.Context(), authorizationv1.ResourceAttributes{
		Verb: verbOf(r), Group: resource.Group, Resource: resource.Resource, Namespace: answer.GetNamespace(), Name: answer.GetName(),
	})
}
