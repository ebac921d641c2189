{{- $monitor := .Values.serviceMonitor | default dict }}
{{- if $monitor.enabled }}
{{- $own := dict "app.kubernetes.io/component" "metrics" }}
{{- $metadata := dict "name" (include "syncer.name" .) "namespace" .Release.Namespace }}
{{- $reader := print "kcp-syncer-metrics-" (include "syncer.target" .) }}
{{- $readerMetadata := dict "name" $reader "namespace" .Release.Namespace "labels" $own -}}
# The agent names its workspaces only to a caller who may list the Services in its namespace. This account may do no more.
apiVersion: v1
kind: ServiceAccount
metadata: {{ include "syncer.meta" (list . $readerMetadata) }}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata: {{ include "syncer.meta" (list . (merge (dict "annotations" (dict "kubernetes.io/service-account.name" $reader)) $readerMetadata)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ include "syncer.meta" (list . $readerMetadata) }}
rules:
{{- include "syncer.rule" (list "services" "list") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ include "syncer.meta" (list . $readerMetadata) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $reader }}}
subjects: [{kind: ServiceAccount, name: {{ $reader }}, namespace: {{ .Release.Namespace | quote }}}]
---
apiVersion: v1
kind: Service
metadata: {{ include "syncer.meta" (list . (merge (dict "labels" $own) $metadata)) }}
spec:
  clusterIP: None
  selector: {{ include "syncer.labels" . }}
  ports: [{name: metrics, port: 8080, targetPort: http}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ include "syncer.meta" (list . (merge (dict "labels" ($monitor.labels | default dict)) $metadata)) }}
spec:
  selector: {matchLabels: {{ merge (include "syncer.labels" . | fromYaml) $own | toJson }}}
  endpoints:
    - port: metrics
      authorization: {credentials: {name: {{ $reader }}, key: token}}
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
{{- end }}
