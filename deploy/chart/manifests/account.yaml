# The agent's account and its roles. The rules come from ../rights.yaml.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: ${labels}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: ${labels}
rules: ${ownRules}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: ${labels}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "${name}"}
subjects: [{kind: ServiceAccount, name: "${name}", namespace: "${namespace}"}]
---
# Its name has the namespace in it, because agents in two namespaces may share a target.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "${name}:${namespace}"
  labels: ${labels}
rules: ${clusterRules}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "${name}:${namespace}"
  labels: ${labels}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${name}:${namespace}"}
subjects: [{kind: ServiceAccount, name: "${name}", namespace: "${namespace}"}]
