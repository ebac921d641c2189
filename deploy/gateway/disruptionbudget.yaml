apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kcp-syncer-gateway
  labels: {app.kubernetes.io/name: kcp-syncer-gateway}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: kcp-syncer-gateway}}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
