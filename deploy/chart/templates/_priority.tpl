{{/* The default outranks every class that a workspace may use. With --reuse-values, an earlier chart's value is empty. */}}
{{- define "syncer.priorityClass" -}}
{{ .Values.priorityClassName | default "system-cluster-critical" | quote }}
{{- end }}

{{/*
This limits nothing. Some clusters, such as GKE's, admit a system class only in a namespace that has a quota for it.
It takes a list: the root, and the metadata as JSON.
*/}}
{{- define "syncer.priorityQuota" -}}
apiVersion: v1
kind: ResourceQuota
metadata: {{ last . }}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: [{{ include "syncer.priorityClass" (first .) }}]}]
{{- end }}
