{{- $name := include "syncer.name" . }}
{{- $clusterScoped := printf "%s:%s" $name .Release.Namespace -}}
apiVersion: v1
kind: ServiceAccount
metadata: {{ include "syncer.metadata" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ include "syncer.metadata" . }}
rules:
{{- include "syncer.rule" (list "services" "list watch") }}
{{- include "syncer.rule" (list "leases.coordination.k8s.io" "create") }}
{{- include "syncer.rule" (list "leases.coordination.k8s.io" "get update" $name) }}
{{- include "syncer.rule" (list "secrets" "get list watch create patch") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ include "syncer.metadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "{{ $clusterScoped }}", labels: {{ include "syncer.labels" . }}}
rules:
{{- include "syncer.globalRules" . }}
{{- if not .Values.config.existingNamespaces }}
{{- include "syncer.namespacedRules" . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "{{ $clusterScoped }}", labels: {{ include "syncer.labels" . }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ $clusterScoped }}"}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}]
{{- if .Values.config.existingNamespaces }}
---
# `syncer register --add` binds this in each namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "{{ $clusterScoped }}:namespaced", labels: {{ include "syncer.labels" . }}}
rules:
{{- include "syncer.namespacedRules" . }}
{{- end }}
