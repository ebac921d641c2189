# With existingNamespaces, this is the Namespace that the agent would make if it had the right. It holds users' data, and
# so has no label by which it might be deleted with the installation.
apiVersion: v1
kind: Namespace
metadata:
  name: "${mappedNamespace}"
  labels: ${namespaceLabels}
  annotations:
    kcp-syncer.dev/workspace: "${logicalCluster}"
    kcp-syncer.dev/upstream-namespace: "${upstreamNamespace}"
    helm.sh/resource-policy: keep
spec: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "${name}"
  namespace: "${mappedNamespace}"
  labels:
    app.kubernetes.io/name: kcp-syncer
    app.kubernetes.io/instance: "${target}"
    app.kubernetes.io/component: "kcp-syncer-workspace-${origin}"
  annotations: {helm.sh/resource-policy: keep}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "${name}:${namespace}:namespaced"}
subjects: [{kind: ServiceAccount, name: "${name}", namespace: "${namespace}"}]
