{{- $onboard := .Values.onboard | default dict }}
{{- if $onboard.kubeconfigSecret }}
{{- $labels := dict "app.kubernetes.io/name" "kcp-syncer-onboard" }}
{{- $meta := include "gateway.meta" (list . (dict "name" "kcp-syncer-onboard" "labels" $labels)) -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{ $meta }}
spec:
  replicas: {{ $onboard.replicas | default 2 }}
  selector: {matchLabels: {{ toJson $labels }}}
  template:
    metadata:
      labels: {{ merge (deepCopy $labels) .Values.podLabels | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "gateway.pod" . | nindent 6 }}
      topologySpreadConstraints: {{ include "gateway.spread" $labels }}
      containers:
        - name: onboard
          {{- include "gateway.container" . | nindent 10 }}
          args:
            - onboard
            - --from-kubeconfig=/etc/kcp-syncer/home/kubeconfig
            - --listen=:8080
            {{- if .Values.webhooks.enabled }}
            - {{ print "--webhook-url=" (include "gateway.webhookURL" .) | quote }}
            - --webhook-ca-file=/etc/kcp-syncer/tls/ca.crt
            {{- end }}
          ports: [{name: http, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 3, timeoutSeconds: 5}
          resources: {{ $onboard.resources | default dict | toJson }}
          volumeMounts:
            - {name: home, mountPath: /etc/kcp-syncer/home, readOnly: true}
            - {name: tls, mountPath: /etc/kcp-syncer/tls, readOnly: true}
      volumes:
        - {name: home, secret: {secretName: {{ quote $onboard.kubeconfigSecret }}}}
        # This leaves the gateway's key out. Without a CA, kcp trusts the certificate itself.
        - name: tls
          secret:
            secretName: {{ quote .Values.tls.secretName }}
            items: [{key: {{ include "gateway.caKey" . | default "tls.crt" | quote }}, path: ca.crt}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{ $meta }}
spec:
  selector: {matchLabels: {{ toJson $labels }}}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
{{- end }}
