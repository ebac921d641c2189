{{- $origins := keys (.Values.workspaces | default dict) | sortAlpha | join "," }}
{{- $notes := dict "kcp-syncer.dev/chart" $origins "kcp-syncer.dev/dns-image" (include "syncer.dnsImage" .) -}}
apiVersion: v1
kind: ConfigMap
metadata: {{ include "syncer.meta" (list . (dict "name" (include "syncer.name" .) "namespace" .Release.Namespace "annotations" $notes)) }}
data:
  config.yaml: |
    {{- include "syncer.settings" . | nindent 4 }}
  {{- with .Values.workloadCA }}
  workload-ca.crt: {{ quote . }}
  {{- end }}
  {{- with .Values.gatewayCA }}
  gateway-ca.crt: {{ quote . }}
  {{- end }}
