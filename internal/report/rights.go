package report

import (
	"errors"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kcp-syncer/syncer/internal/api"
	"github.com/kcp-syncer/syncer/internal/kube/connect"
	"github.com/kcp-syncer/syncer/internal/kube/queue"
)

// missingRights are those for lack of which some reconcile keeps failing.
type missingRights struct {
	// denials has the error of each such key of each queue.
	denials sync.Map
}

// followRights returns the function that takes the results of one queue.
func followRights[K comparable](r *Reporter) func(K, queue.Result) {
	type entry struct {
		queue *byte
		key   K
	}
	id := new(byte)
	return func(key K, result queue.Result) {
		var had bool
		denied := result.Lasting && connect.Unpermitted(result.Err)
		if denied {
			_, had = r.rights.denials.Swap(entry{id, key}, result.Err)
		} else {
			_, had = r.rights.denials.LoadAndDelete(entry{id, key})
		}
		if had != denied {
			r.Status.Changed()
		}
	}
}

func (m *missingRights) list() (denials []error) {
	for _, denial := range m.denials.Range {
		denials = append(denials, denial.(error))
	}
	return denials
}

// permitted returns the condition that names the missing rights among some faults, and whether there are any.
func permitted(target string, faults []error) (_ metav1.Condition, missing bool) {
	var rights []string
	for _, fault := range faults {
		if connect.Unpermitted(fault) {
			rights = append(rights, rightIn(fault))
		}
	}
	rights = slices.Compact(slices.Sorted(slices.Values(rights)))
	return metav1.Condition{
		Type: api.ConditionPermitted, Status: metav1.ConditionFalse, Reason: api.ReasonMissingRights,
		Message: Shorten("The agent cannot " + strings.Join(rights, "; ") + ". " + api.GrantRights(target)),
	}, len(rights) > 0
}

// rightIn returns the right that the authorizer names in a denial, such as: list resource "pods" in API group "" at the cluster scope.
func rightIn(denial error) string {
	var answer apierrors.APIStatus
	errors.As(denial, &answer)
	_, right, named := strings.Cut(answer.Status().Message, `" cannot `)
	if !named {
		return "do this: " + answer.Status().Message
	}
	right, _, _ = strings.Cut(right, ":")
	return right
}
