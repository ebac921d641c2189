{{- $config := .Values.config }}
{{- range $origin, $workspace := .Values.workspaces }}
{{- $variables := include "syncer.variables" $ | fromJson }}
{{- $_ := set $variables "origin" $origin }}
{{- $_ := set $variables "logicalCluster" $workspace.logicalCluster }}

{{- if $config.existingNamespaces }}
{{- $own := dict }}
{{- range $config.workspaces }}
{{- if hasSuffix (print "kcp-syncer-workspace-" $origin) .kubeconfig }}{{ $own = . }}{{ end }}
{{- end }}
{{- $fixed := dict "pod-security.kubernetes.io/enforce" (coalesce $own.podSecurityLevel $config.podSecurityLevel "baseline") "kcp-syncer.dev/origin" $origin }}
{{- $_ := set $variables "namespaceLabels" (merge $fixed ($own.namespaceLabels | default dict) (($config.workspaceDefaults | default dict).namespaceLabels | default dict)) }}
{{- $allMapped := list }}
{{- range $upstream := $config.namespaces | uniq | sortAlpha }}
{{- $mapped := eq ($config.namespaceMapping | default "") "same" | ternary $upstream (print $upstream "-" $origin) }}
{{- if gt (len $mapped) 63 }}
{{- fail (printf "the chart cannot cut the name of the namespace %s: add this workspace with syncer register --add" $upstream) }}
{{- end }}
{{- $allMapped = append $allMapped $mapped }}
{{- $_ := set $variables "upstreamNamespace" $upstream }}
{{- $_ := set $variables "mappedNamespace" $mapped }}
{{- include "syncer.print" (list $ "workspace-namespace.yaml" $variables) }}
{{- end }}
{{- $_ := set $variables "workspaceRules" (include "syncer.rules" (list $ $allMapped) | fromJson).workspace }}
{{- include "syncer.print" (list $ "workspace-role.yaml" $variables) }}
{{- end }}

{{- /* Without a kubeconfig in the values, the operator makes the Secret. */}}
{{- with $workspace.kubeconfig }}
{{- $_ := set $variables "kubeconfigBase64" (b64enc .) }}
{{- $_ := set $variables "registeredAt" ($workspace.registeredAt | default "") }}
{{- include "syncer.print" (list $ "workspace-credential.yaml" $variables) }}
{{- end }}
{{- end }}
