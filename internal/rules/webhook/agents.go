package webhook

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kcp-syncer/syncer/internal/api"
)

// Agents are those whose writes a twin leaves out. Otherwise a hook on Deployments would refuse the finalizer of
// its own, and its Pod would never start.
type Agents struct {
	// Registered are the user names of the accounts that register has made.
	Registered []string
	// Self is this agent's user name. Unless it is registered, a person may have it too, and so it counts only
	// together with the agent's field manager.
	Self string
}

const signedByAgent = `has(request.options) && request.options != null && ` +
	`has(request.options.fieldManager) && request.options.fieldManager == "` + api.FieldManager + `"`

// unsigned leaves out every write that names the agents' field manager, whoever makes it.
var unsigned = admissionv1.MatchCondition{Name: api.MatchNoAgent, Expression: "!(" + signedByAgent + ")"}

func (a Agents) condition() admissionv1.MatchCondition {
	var quoted []string
	for _, name := range slices.Sorted(slices.Values(a.Registered)) {
		quoted = append(quoted, strconv.Quote(name))
	}
	expression := "request.userInfo.username in [" + strings.Join(quoted, ", ") + "]"
	if !slices.Contains(a.Registered, a.Self) {
		expression += fmt.Sprintf(" || request.userInfo.username == %q && %s", a.Self, signedByAgent)
	}
	return admissionv1.MatchCondition{Name: api.MatchNoAgent, Expression: "!(" + expression + ")"}
}

// StandIn returns the patch by which a twin also leaves out a user who acts for its agent. If that agent returns, it
// undoes this.
func StandIn(twin *Configuration, user string) (patch []Operation) {
	condition := admissionv1.MatchCondition{Name: api.Prefix + "no-stand-in", Expression: fmt.Sprintf("request.userInfo.username != %q", user)}
	for i, hook := range twin.Webhooks {
		patch = append(patch, setConditions(i, append(without(hook.MatchConditions, condition.Name), condition)))
	}
	return patch
}
