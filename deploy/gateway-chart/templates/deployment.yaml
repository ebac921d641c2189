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
      automountServiceAccountToken: false
      securityContext: {{ mergeOverwrite (dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault")) .Values.podSecurityContext | toJson }}
      {{- $spread := dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" (dict "matchLabels" $labels) }}
      topologySpreadConstraints: {{ .Values.topologySpreadConstraints | default (list $spread) | toJson }}
      {{- range $key := list "affinity" "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
        - name: gateway
          image: {{ required "the gateway has no image: set image" .Values.image | quote }}
          {{- range $key := list "imagePullPolicy" "envFrom" }}
          {{- with get $.Values $key }}
          {{ $key }}: {{ toJson . }}
          {{- end }}
          {{- end }}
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
            {{- with .Values.tls.caKey }}
            - {{ print "--webhook-ca-file=/etc/kcp-syncer/tls/" . | quote }}
            {{- end }}
            {{- end }}
            {{- if .Values.serviceMonitor.enabled }}
            - --metrics-listen=:8080
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
            {{- range .Values.env }}
            - {{ toJson . }}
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
          {{- $security := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
          securityContext: {{ mergeOverwrite $security .Values.securityContext | toJson }}
          volumeMounts:
            - {name: kcp, mountPath: /etc/kcp-syncer/kcp, readOnly: true}
            - {name: tls, mountPath: /etc/kcp-syncer/tls, readOnly: true}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
      volumes:
        - {name: kcp, configMap: {name: kcp-syncer-gateway}}
        - {name: tls, secret: {secretName: {{ quote .Values.tls.secretName }}}}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
