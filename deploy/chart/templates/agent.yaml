{{- $variables := include "syncer.variables" . | fromJson }}
{{- $config := .Values.config }}
{{- $rules := include "syncer.rules" (list . list) | fromJson }}

{{- $_ := set $variables "ownRules" $rules.own }}
{{- if $config.existingNamespaces }}
{{- $_ := set $variables "clusterRules" $rules.global }}
{{- $_ := set $variables "namespacedRules" $rules.namespaced }}
{{- include "syncer.print" (list . "narrow-role.yaml" $variables) }}
{{- else }}
{{- $_ := set $variables "clusterRules" (concat $rules.global $rules.namespaced) }}
{{- end }}
{{- include "syncer.print" (list . "account.yaml" $variables) }}

{{- $nameServer := include "syncer.nameServer" . }}
{{- if and (eq $nameServer "true") (ne ($config.namespaceMapping | default "") "same") }}
{{- $_ := set $variables "nameServerLabels" (dict "kcp-syncer.dev/dns" (print (trunc 59 $variables.target) ".all")) }}
{{- $_ := set $variables "clusterDomain" ($config.clusterDomain | default "cluster.local") }}
{{- $_ := set $variables "dnsPassthrough" (join "," $config.dnsPassthrough) }}
{{- include "syncer.print" (list . "name-server.yaml" $variables (.Values.dns | default dict)) }}
{{- end }}

{{- $files := include "syncer.configFiles" . | fromJson }}
{{- $origins := keys (.Values.workspaces | default dict) | sortAlpha | join "," }}
{{- $_ := set $variables "configFiles" $files }}
{{- $_ := set $variables "configChecksum" (get $files "config.yaml" | sha256sum) }}
{{- $_ := set $variables "configAnnotations" (dict "kcp-syncer.dev/chart" $origins "kcp-syncer.dev/name-server" $nameServer) }}
{{- $_ := set $variables "replicas" .Values.replicas }}
{{- $_ := set $variables "resources" .Values.resources }}
{{- include "syncer.print" (list . "agent.yaml" $variables .Values) }}
