# With existingNamespaces, each namespace of a workspace binds this role. It is a ClusterRole, because a Role would go
# with a deleted namespace while the agent still has work there.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "${name}:${namespace}:namespaced"
  labels: ${labels}
rules: ${namespacedRules}
