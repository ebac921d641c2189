{{- $labels := include "gateway.labels" . | fromYaml -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{ include "gateway.meta" (list . dict) }}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {{ toJson $labels }}}
  template:
    metadata:
      labels: {{ merge (deepCopy $labels) .Values.podLabels | toJson }}
      # The gateway follows a new CA while it runs, but not a new address.
      annotations: {{ merge (dict "checksum/config" (sha256sum .Values.kcp.server)) .Values.podAnnotations | toJson }}
    spec:
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      {{- include "gateway.pod" . | nindent 6 }}
      topologySpreadConstraints: {{ .Values.topologySpreadConstraints | default (include "gateway.spread" $labels | fromJsonArray) | toJson }}
      {{- with .Values.affinity }}
      affinity: {{ toJson . }}
      {{- end }}
      containers:
        - name: gateway
          {{- include "gateway.container" . | nindent 10 }}
          args:
            - gateway
            - --from-kubeconfig=/etc/kcp-syncer/kcp/kubeconfig
            - --listen=:8443
            - --tls-cert-file=/etc/kcp-syncer/tls/tls.crt
            - --tls-private-key-file=/etc/kcp-syncer/tls/tls.key
            - --replicas={{ .Values.replicas }}
            - --shutdown-delay={{ .Values.shutdownDelaySeconds }}s
            - --shutdown-timeout={{ sub .Values.terminationGracePeriodSeconds 2 }}s
            {{- if .Values.webhooks.enabled }}
            - --webhook-listen=:9443
            - {{ print "--webhook-url=" (include "gateway.webhookURL" .) | quote }}
            {{- with include "gateway.caKey" . }}
            - {{ print "--webhook-ca-file=/etc/kcp-syncer/tls/" . | quote }}
            {{- end }}
            {{- end }}
            {{- if .Values.serviceMonitor.enabled }}
            - --metrics-listen=:8080
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          ports:
            - {name: https, containerPort: 8443}
            {{- if .Values.webhooks.enabled }}
            - {name: webhooks, containerPort: 9443}
            {{- end }}
            {{- if .Values.serviceMonitor.enabled }}
            - {name: metrics, containerPort: 8080}
            {{- end }}
          livenessProbe: {httpGet: {scheme: HTTPS, path: /kcp-syncer/healthz, port: https}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {scheme: HTTPS, path: /kcp-syncer/healthz, port: https}, periodSeconds: 3, timeoutSeconds: 5}
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: kcp, mountPath: /etc/kcp-syncer/kcp, readOnly: true}
            - {name: tls, mountPath: /etc/kcp-syncer/tls, readOnly: true}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: kcp, configMap: {name: kcp-syncer-gateway}}
        - {name: tls, secret: {secretName: {{ quote .Values.tls.secretName }}}}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
