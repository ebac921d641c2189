{{- $dns := .Values.dns | default dict }}
{{- $image := include "syncer.dnsImage" . }}
{{- $security := dict "sysctls" (list (dict "name" "net.ipv4.ip_unprivileged_port_start" "value" "53")) }}
{{- /* Before 1.14.7, CoreDNS gives its user by name, which the kubelet cannot tell from root. */}}
{{- if regexMatch `coredns:v?1\.(\d|1[0-3])\.|coredns:v?1\.14\.[0-6]\b` $image }}
{{- $_ := set $security "runAsUser" 65532 }}
{{- end }}
{{- $resources := dict "requests" (dict "cpu" "10m" "memory" "32Mi") "limits" (dict "cpu" "1" "memory" "128Mi") }}
{{- if and $image (ne (.Values.config.namespaceMapping | default "") "same") }}
{{- range $origin, $workspace := .Values.workspaces }}
{{- $name := print "kcp-syncer-dns-" $origin }}
{{- $selected := dict "kcp-syncer.dev/dns" $origin }}
{{- $labels := merge (dict "app.kubernetes.io/component" (print "kcp-syncer-workspace-" $origin)) $selected }}
{{- $server := $.Values.config.workloadServer | default $workspace.server }}
{{- $meta := dict "name" $name "namespace" $.Release.Namespace "labels" $labels }}
{{- if $workspace.dnsPort }}
{{- $_ := set $meta "annotations" (dict "kcp-syncer.dev/server" $server) }}
{{- $selected = include "syncer.sharedDNSLabels" $ | fromYaml }}
{{- end }}
{{- $metadata := include "syncer.keptMeta" (list $ $meta) }}
{{- if not $workspace.dnsPort }}
{{- $corefile := include "syncer.corefile" (list $.Values.config $origin $server) }}
{{- $pods := dict "root" $ "part" $dns "labels" $selected "settings" $corefile "security" (deepCopy $security) "capabilities" (dict "add" (list "NET_BIND_SERVICE")) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{ $metadata }}
data:
  Corefile: {{ quote $corefile }}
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
      automountServiceAccountToken: false
      {{- include "syncer.pod" $pods | nindent 6 }}
      containers:
        - name: coredns
          image: {{ quote $image }}
          args: [-conf, /etc/coredns/Corefile]
          ports:
            - {name: dns, protocol: UDP, containerPort: 53}
            - {name: dns-tcp, protocol: TCP, containerPort: 53}
            - {name: http, containerPort: 8080}
          livenessProbe: {httpGet: {path: /health, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /health, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          resources: {{ $dns.resources | default $resources | toJson }}
          {{- include "syncer.container" $pods | nindent 10 }}
          volumeMounts: [{name: config, mountPath: /etc/coredns, readOnly: true}]
      volumes: [{name: config, configMap: {name: {{ $name }}}}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ $metadata }}
spec:
  selector: {matchLabels: {{ toJson $selected }}}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{ $metadata }}
spec:
  selector: {{ toJson $selected }}
  ports:
    - {name: dns, protocol: UDP, port: 53, targetPort: {{ $workspace.dnsPort | default 53 | int }}}
    - {name: dns-tcp, protocol: TCP, port: 53, targetPort: {{ $workspace.dnsPort | default 53 | int }}}
{{- end }}
{{- end }}
