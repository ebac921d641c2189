{{- range $origin, $workspace := .Values.workspaces }}
{{- if $workspace.kubeconfig }}
{{- $name := print "kcp-syncer-workspace-" $origin }}
{{- $labels := dict "app.kubernetes.io/component" $name "kcp-syncer.dev/credential" (include "syncer.target" $) }}
{{- $notes := dict "kcp-syncer.dev/workspace" $workspace.logicalCluster "kcp-syncer.dev/registered-at" ($workspace.registeredAt | default "") }}
---
apiVersion: v1
kind: Secret
metadata: {{ include "syncer.keptMeta" (list $ (dict "name" $name "namespace" $.Release.Namespace "labels" $labels "annotations" $notes)) }}
data:
  kubeconfig: {{ b64enc $workspace.kubeconfig | quote }}
{{- end }}
{{- end }}
