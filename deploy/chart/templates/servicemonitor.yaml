{{- $monitor := .Values.serviceMonitor | default dict }}
{{- if $monitor.enabled }}
{{- $agent := include "syncer.variables" . | fromJson }}
{{- $labels := merge (dict "app.kubernetes.io/component" "metrics") $agent.labels }}
{{- $reader := print "kcp-syncer-metrics-" $agent.target }}
{{- $readerMetadata := dict "name" $reader "namespace" $agent.namespace "labels" $labels -}}
# The agent names its workspaces only to a caller who may list the Services in its namespace. This account may do no more.
apiVersion: v1
kind: ServiceAccount
metadata: {{ include "syncer.metadata" (list . $readerMetadata) }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {{ include "syncer.metadata" (list . (merge (dict "annotations" (dict "kubernetes.io/service-account.name" $reader)) $readerMetadata)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ include "syncer.metadata" (list . $readerMetadata) }}
rules: [{apiGroups: [""], resources: [services], verbs: [list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ include "syncer.metadata" (list . $readerMetadata) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $reader }}}
subjects: [{kind: ServiceAccount, name: {{ $reader }}, namespace: {{ .Release.Namespace | quote }}}]
---
apiVersion: v1
kind: Service
metadata: {{ include "syncer.metadata" (list . (dict "name" $agent.name "namespace" $agent.namespace "labels" $labels)) }}
spec:
  clusterIP: None
  selector: {{ toJson $agent.labels }}
  ports: [{name: metrics, port: 8080, targetPort: http}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ include "syncer.metadata" (list . (dict "name" $agent.name "namespace" $agent.namespace "labels" (merge (deepCopy $agent.labels) ($monitor.labels | default dict)))) }}
spec:
  selector: {matchLabels: {{ toJson $labels }}}
  endpoints:
    - port: metrics
      authorization: {credentials: {name: {{ $reader }}, key: token}}
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
{{- end }}
