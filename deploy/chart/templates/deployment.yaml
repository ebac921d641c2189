{{- $pods := dict "root" . "part" .Values "labels" (include "syncer.labels" . | fromYaml) "settings" (include "syncer.settings" .) -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{ include "syncer.metadata" . }}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {{ include "syncer.labels" . }}}
  strategy: {type: RollingUpdate}
  template:
    metadata:
      # The agent reads its settings once, so a change must replace the Pods.
      {{- include "syncer.podMetadata" $pods | nindent 6 }}
    spec:
      serviceAccountName: {{ include "syncer.name" . }}
      {{- include "syncer.pod" $pods | nindent 6 }}
      containers:
        - name: syncer
          image: {{ required "the agent has no image: set image" .Values.image | quote }}
          args:
            - --config=/etc/kcp-syncer/config.yaml
            - --credentials-dir=/var/run/kcp-syncer
            - --from-kubeconfig=/var/run/kcp-syncer
            - --leader-elect
            - --listen=:8080
          env:
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          {{- with .Values.envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports: [{name: http, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          resources: {{ toJson .Values.resources }}
          {{- include "syncer.container" $pods | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/kcp-syncer, readOnly: true}
            - {name: credentials, mountPath: /var/run/kcp-syncer}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ include "syncer.name" . }}}}
        - {name: credentials, emptyDir: {medium: Memory}}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
