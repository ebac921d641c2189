{{- define "syncer.target" -}}
{{ .Values.config.syncTargetName | default .Release.Name }}
{{- end }}

{{- define "syncer.name" -}}
kcp-syncer-{{ include "syncer.target" . }}
{{- end }}

{{- define "syncer.labels" -}}
{app.kubernetes.io/name: kcp-syncer, app.kubernetes.io/instance: {{ include "syncer.target" . | quote }}}
{{- end }}

{{/* Takes a list: the root, and metadata as a dict. It adds what all objects have. */}}
{{- define "syncer.meta" -}}
{{- $root := first . }}
{{- $meta := dict "labels" (include "syncer.labels" $root | fromYaml) }}
{{- $common := dict "labels" ($root.Values.commonLabels | default dict) }}
{{- with $root.Values.commonAnnotations }}
{{- $_ := set $common "annotations" . }}
{{- end }}
{{- mergeOverwrite (deepCopy $common) (deepCopy (last .)) $meta | toJson }}
{{- end }}

{{/*
The same for what running workloads depend on. Helm leaves such an object in place when a workspace's values are left out,
and when the release is uninstalled. syncer unregister deletes it.
*/}}
{{- define "syncer.keptMeta" -}}
{{- include "syncer.meta" (list (first .) (merge (dict "annotations" (dict "helm.sh/resource-policy" "keep")) (last .))) }}
{{- end }}

{{- define "syncer.metadata" -}}
{{- include "syncer.meta" (list . (dict "name" (include "syncer.name" .) "namespace" .Release.Namespace)) }}
{{- end }}

{{- define "syncer.clusterScopedName" -}}
{{ include "syncer.name" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "syncer.subjects" -}}
[{kind: ServiceAccount, name: {{ include "syncer.name" . }}, namespace: {{ .Release.Namespace | quote }}}]
{{- end }}

{{- define "syncer.sharedDNSLabels" -}}
{kcp-syncer.dev/dns: {{ print (include "syncer.target" . | trunc 59) ".all" | quote }}}
{{- end }}

{{/* With --reuse-values, the values of an earlier chart lack dns. */}}
{{- define "syncer.dnsImage" -}}
{{ dig "image" "docker.io/coredns/coredns:1.14.7" (.Values.dns | default dict) }}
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
