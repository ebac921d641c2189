# The agent serves a workspace for as long as this Secret exists. Helm keeps it when the workspace's values are left out,
# and `syncer unregister` deletes it.
apiVersion: v1
kind: Secret
metadata:
  name: "kcp-syncer-workspace-${origin}"
  namespace: "${namespace}"
  labels:
    app.kubernetes.io/name: kcp-syncer
    app.kubernetes.io/instance: "${target}"
    app.kubernetes.io/component: "kcp-syncer-workspace-${origin}"
    kcp-syncer.dev/credential: "${target}"
  annotations:
    kcp-syncer.dev/workspace: "${logicalCluster}"
    kcp-syncer.dev/registered-at: "${registeredAt}"
    helm.sh/resource-policy: keep
data:
  kubeconfig: "${kubeconfigBase64}"
