package harness

import (
	"fmt"

	"github.com/kcp-syncer/syncer/test/lab"
)

// TeamMember returns the access of someone who has the role admin in one namespace of the workspace, and these further
// rules there.
func (e *Env) TeamMember(namespace, name, rules string) lab.Access {
	e.t.Helper()
	up := e.Up.In(namespace)
	up.Apply(fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %[1]s}, rules: [%s]}`, name, rules))
	up.Kubectl("create", "rolebinding", name, "--role="+name, "--serviceaccount="+namespace+":"+name)
	up.Kubectl("create", "rolebinding", name+"-admin", "--clusterrole=admin", "--serviceaccount="+namespace+":"+name)
	access := e.Up.Access
	access.Token = up.Kubectl("create", "token", name)
	e.Connect(access).In(namespace).AwaitOutput("yes", "auth", "can-i", "create", "configmaps")
	return access
}
