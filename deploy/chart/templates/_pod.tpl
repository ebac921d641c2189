{{/* Each takes a dict: the root, the values of one part, its Pods' labels, and what else it names. */}}

{{- define "syncer.podMetadata" -}}
labels: {{ merge (deepCopy .labels) (.part.podLabels | default dict) | toJson }}
{{- $checksum := dict }}
{{- with .settings }}
{{- $_ := set $checksum "checksum/config" (sha256sum .) }}
{{- end }}
{{- with merge $checksum (.part.podAnnotations | default dict) }}
annotations: {{ toJson . }}
{{- end }}
{{- end }}

{{- define "syncer.pod" -}}
{{- $security := merge (dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault")) (.security | default dict) -}}
securityContext: {{ mergeOverwrite $security (.part.podSecurityContext | default dict) | toJson }}
{{- $spread := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" (dict "matchLabels" .labels) }}
topologySpreadConstraints: {{ .part.topologySpreadConstraints | default (list $spread) | toJson }}
{{- with .part.affinity }}
affinity: {{ toJson . }}
{{- end }}
priorityClassName: {{ include "syncer.priorityClass" .root }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.root.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{- define "syncer.container" -}}
{{- $capabilities := merge (dict "drop" (list "ALL")) (.capabilities | default dict) }}
{{- $security := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" $capabilities -}}
securityContext: {{ mergeOverwrite $security (.part.securityContext | default dict) | toJson }}
{{- with .part.imagePullPolicy }}
imagePullPolicy: {{ quote . }}
{{- end }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
