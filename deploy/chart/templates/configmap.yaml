apiVersion: v1
kind: ConfigMap
metadata: {{ include "syncer.metadata" . }}
data:
  config.yaml: |
    {{- include "syncer.settings" . | nindent 4 }}
  {{- with .Values.workloadCA }}
  workload-ca.crt: {{ quote . }}
  {{- end }}
  {{- with .Values.gatewayCA }}
  gateway-ca.crt: {{ quote . }}
  {{- end }}
