# With this credential, the agent fetches those of its workspaces from its home. Helm keeps the Secret when the value is left
# out, and `syncer unregister` deletes it.
apiVersion: v1
kind: Secret
metadata:
  name: "kcp-syncer-home-${target}"
  namespace: "${namespace}"
  labels:
    app.kubernetes.io/name: kcp-syncer
    app.kubernetes.io/instance: "${target}"
    kcp-syncer.dev/credential: "${target}"
  annotations:
    helm.sh/resource-policy: keep
data:
  kubeconfig: "${kubeconfigBase64}"
