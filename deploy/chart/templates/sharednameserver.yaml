{{- if and (include "syncer.dnsImage" .) (ne (.Values.config.namespaceMapping | default "") "same") }}
{{- $dns := .Values.dns | default dict }}
{{- $name := print "kcp-syncer-names-" (include "syncer.target" .) }}
{{- $metadata := include "syncer.keptMeta" (list . (dict "name" $name "namespace" .Release.Namespace)) }}
{{- $selected := include "syncer.sharedDNSLabels" . | fromYaml }}
{{- $pods := dict "root" . "part" (merge (dict "imagePullPolicy" .Values.imagePullPolicy) (omit $dns "imagePullPolicy")) "labels" $selected }}
{{- $resources := dict "requests" (dict "cpu" "50m" "memory" "64Mi") "limits" (dict "cpu" "2" "memory" "512Mi") -}}
{{ include "syncer.priorityQuota" (list . $metadata) }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ $metadata }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ $metadata }}
rules:
{{- include "syncer.rule" (list "services" "list watch") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ $metadata }}
spec:
  replicas: {{ $dns.replicas | default 2 }}
  selector: {matchLabels: {{ toJson $selected }}}
  strategy: {type: RollingUpdate}
  template:
    metadata:
      {{- include "syncer.podMetadata" $pods | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      {{- include "syncer.pod" $pods | nindent 6 }}
      containers:
        - name: name-server
          image: {{ quote .Values.image }}
          args:
            - name-server
            - {{ include "syncer.target" . | quote }}
            - --agent-namespace={{ .Release.Namespace }}
            - --cluster-domain={{ .Values.config.clusterDomain | default "cluster.local" }}
            - --dns-passthrough={{ join "," .Values.config.dnsPassthrough }}
            - --listen=:8080
          ports: [{name: http, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          resources: {{ $dns.resources | default $resources | toJson }}
          {{- include "syncer.container" $pods | nindent 10 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ $metadata }}
spec:
  selector: {matchLabels: {{ toJson $selected }}}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
{{- end }}
