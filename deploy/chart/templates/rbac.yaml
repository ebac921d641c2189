{{- $name := include "syncer.name" . }}
{{- $clusterScoped := include "syncer.clusterScopedName" . -}}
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
{{- if .Values.config.existingNamespaces }}
{{- include "syncer.rule" (list "pods" "list watch") }}
{{- end }}
{{- include "syncer.rule" (list "leases.coordination.k8s.io" "get create patch") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ include "syncer.metadata" . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: {{ include "syncer.subjects" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ include "syncer.meta" (list . (dict "name" $clusterScoped)) }}
rules:
{{- include "syncer.globalRules" . }}
{{- if not .Values.config.existingNamespaces }}
{{- include "syncer.namespacedRules" . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ include "syncer.meta" (list . (dict "name" $clusterScoped)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ $clusterScoped }}"}
subjects: {{ include "syncer.subjects" . }}
{{- if .Values.config.existingNamespaces }}
---
# Each workspace binds this in its namespaces.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ include "syncer.meta" (list . (dict "name" (print $clusterScoped ":namespaced"))) }}
rules:
{{- include "syncer.namespacedRules" . }}
{{- end }}
