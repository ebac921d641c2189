{{- if .Values.serviceMonitor.enabled -}}
apiVersion: v1
kind: Service
metadata: {{ include "gateway.meta" (list . (dict "name" "kcp-syncer-gateway-metrics" "labels" (dict "app.kubernetes.io/component" "metrics"))) }}
spec:
  clusterIP: None
  selector: {{ include "gateway.labels" . }}
  ports: [{name: metrics, port: 8080, targetPort: metrics}]
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{ include "gateway.meta" (list . (dict "labels" .Values.serviceMonitor.labels)) }}
spec:
  selector: {matchLabels: {app.kubernetes.io/name: kcp-syncer-gateway, app.kubernetes.io/component: metrics}}
  endpoints:
    - port: metrics
      {{- with .Values.serviceMonitor.interval }}
      interval: {{ quote . }}
      {{- end }}
{{- end }}
