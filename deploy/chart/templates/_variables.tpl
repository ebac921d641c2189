{{- define "syncer.target" -}}
{{ .Values.config.syncTargetName | default .Release.Name }}
{{- end }}

{{/* Returns, as JSON, the variables that every file in manifests/ may use. */}}
{{- define "syncer.variables" -}}
{{- $target := include "syncer.target" . }}
{{- dict
  "target" $target
  "name" (print "kcp-syncer-" $target)
  "namespace" .Release.Namespace
  "labels" (dict "app.kubernetes.io/name" "kcp-syncer" "app.kubernetes.io/instance" $target)
  "image" (required "the agent has no image: set image" .Values.image)
  "priorityClassName" (.Values.priorityClassName | default "system-cluster-critical")
  | toJson }}
{{- end }}

{{/* Returns "true" or "false". The values of earlier releases turn the name server off with an empty dns.image. */}}
{{- define "syncer.nameServer" -}}
{{- $dns := .Values.dns | default dict }}
{{- and (ne (dig "enabled" true $dns | toString) "false") (ne (dig "image" "any" $dns | toString) "") }}
{{- end }}

{{/* Returns, as JSON, the files of the agent's ConfigMap. */}}
{{- define "syncer.configFiles" -}}
{{- $files := dict }}
{{- $fixed := dict "apiVersion" "kcp-syncer.dev/v1alpha1" "kind" "SyncerConfig" "syncTargetName" (include "syncer.target" .) "agentNamespace" .Release.Namespace }}
{{- with .Values.workloadCA }}
{{- $_ := set $files "workload-ca.crt" . }}
{{- $_ := set $fixed "workloadCAFile" "workload-ca.crt" }}
{{- end }}
{{- with .Values.gatewayCA }}
{{- $_ := required "gatewayCA has no gateway to verify: set config.gateway" $.Values.config.gateway }}
{{- $_ := set $files "gateway-ca.crt" . }}
{{- $_ := set $fixed "gatewayCAFile" "gateway-ca.crt" }}
{{- end }}
{{- set $files "config.yaml" (print (mergeOverwrite (deepCopy .Values.config) $fixed | toYaml) "\n") | toJson }}
{{- end }}
