{{- define "syncer.target" -}}
{{ .Values.config.syncTargetName | default .Release.Name }}
{{- end }}

{{- define "syncer.name" -}}
kcp-syncer-{{ include "syncer.target" . }}
{{- end }}

{{- define "syncer.labels" -}}
{app.kubernetes.io/name: kcp-syncer, app.kubernetes.io/instance: {{ include "syncer.target" . | quote }}}
{{- end }}

{{- define "syncer.metadata" -}}
{name: {{ include "syncer.name" . }}, namespace: {{ .Release.Namespace | quote }}, labels: {{ include "syncer.labels" . }}}
{{- end }}

{{- define "syncer.settings" -}}
{{- $fixed := dict "apiVersion" "kcp-syncer.dev/v1alpha1" "kind" "SyncerConfig" }}
{{- $_ := set $fixed "syncTargetName" (include "syncer.target" .) }}
{{- $_ := set $fixed "agentNamespace" .Release.Namespace }}
{{- if .Values.workloadCA }}
{{- $_ := set $fixed "workloadCAFile" "workload-ca.crt" }}
{{- end }}
{{- if .Values.gatewayCA }}
{{- $_ := required "gatewayCA has no gateway to verify: set config.gateway" .Values.config.gateway }}
{{- $_ := set $fixed "gatewayCAFile" "gateway-ca.crt" }}
{{- end }}
{{- mergeOverwrite (deepCopy .Values.config) $fixed | toYaml }}
{{- end }}
