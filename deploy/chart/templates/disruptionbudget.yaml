apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ include "syncer.metadata" . }}
spec:
  selector: {matchLabels: {{ include "syncer.labels" . }}}
  maxUnavailable: 1
  # An outage of kcp must not block the draining of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
