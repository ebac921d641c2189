# With existingNamespaces, this lets the agent follow the Namespaces of one workspace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "${name}:${namespace}:${origin}"
  labels:
    app.kubernetes.io/name: kcp-syncer
    app.kubernetes.io/instance: "${target}"
    app.kubernetes.io/component: "kcp-syncer-workspace-${origin}"
  annotations: {helm.sh/resource-policy: keep}
rules: ${workspaceRules}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "${name}:${namespace}:${origin}"
  labels:
    app.kubernetes.io/name: kcp-syncer
    app.kubernetes.io/instance: "${target}"
    app.kubernetes.io/component: "kcp-syncer-workspace-${origin}"
  annotations: {helm.sh/resource-policy: keep}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${name}:${namespace}:${origin}"}
subjects: [{kind: ServiceAccount, name: "${name}", namespace: "${namespace}"}]
