{{- /* With existingNamespaces, what the agent would make if it had the right, and its roles there. */}}
{{- $config := .Values.config }}
{{- if $config.existingNamespaces }}
{{- range $origin, $workspace := .Values.workspaces }}
{{- $own := dict "app.kubernetes.io/component" (print "kcp-syncer-workspace-" $origin) }}
{{- $policy := dict }}
{{- range $config.workspaces }}
{{- if hasSuffix (print "kcp-syncer-workspace-" $origin) .kubeconfig }}
{{- $policy = . }}
{{- end }}
{{- end }}
{{- $level := coalesce $policy.podSecurityLevel $config.podSecurityLevel "baseline" }}
{{- $labels := merge (dict "pod-security.kubernetes.io/enforce" $level "kcp-syncer.dev/origin" $origin) ($policy.namespaceLabels | default dict) (($config.workspaceDefaults | default dict).namespaceLabels | default dict) }}
{{- $all := list "namespaces" "get list watch" }}
{{- range $upstream := $config.namespaces | uniq | sortAlpha }}
{{- $mapped := eq ($config.namespaceMapping | default "") "same" | ternary $upstream (print $upstream "-" $origin) }}
{{- if gt (len $mapped) 63 }}
{{- fail (printf "the chart cannot cut the name of the namespace %s: add this workspace with syncer register --add" $upstream) }}
{{- end }}
{{- $all = append $all $mapped }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $mapped }}
  labels: {{ toJson $labels }}
  annotations:
    kcp-syncer.dev/workspace: {{ quote $workspace.logicalCluster }}
    kcp-syncer.dev/upstream-namespace: {{ quote $upstream }}
    # It holds users' data.
    helm.sh/resource-policy: keep
spec: {}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ include "syncer.keptMeta" (list $ (dict "name" (include "syncer.name" $) "namespace" $mapped "labels" $own)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "{{ include "syncer.clusterScopedName" $ }}:namespaced"}
subjects: {{ include "syncer.subjects" $ }}
{{- end }}
{{- $role := print (include "syncer.clusterScopedName" $) ":" $origin }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{ include "syncer.keptMeta" (list $ (dict "name" $role "labels" $own)) }}
rules:
{{- include "syncer.rule" $all }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{ include "syncer.keptMeta" (list $ (dict "name" $role "labels" $own)) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ quote $role }}}
subjects: {{ include "syncer.subjects" $ }}
{{- end }}
{{- end }}
