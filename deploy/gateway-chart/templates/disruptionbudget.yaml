apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ include "gateway.meta" (list . dict) }}
spec:
  selector: {matchLabels: {{ include "gateway.labels" . }}}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
