# Only `syncer register` prints this, because Helm makes a release's namespace itself.
apiVersion: v1
kind: Namespace
metadata:
  name: "${namespace}"
  labels: ${agentNamespaceLabels}
spec: {}
