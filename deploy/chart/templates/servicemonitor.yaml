{{- $monitor := .Values.serviceMonitor | default dict }}
{{- if $monitor.enabled }}
{{- $own := dict "app.kubernetes.io/component" "metrics" }}
{{- $metadata := dict "name" (include "syncer.name" .) "namespace" .Release.Namespace -}}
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
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
{{- end }}
