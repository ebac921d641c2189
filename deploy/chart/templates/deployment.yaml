apiVersion: apps/v1
kind: Deployment
metadata: {{ include "syncer.metadata" . }}
spec:
  replicas: {{ .Values.replicas }}
  selector: {matchLabels: {{ include "syncer.labels" . }}}
  strategy: {type: RollingUpdate}
  template:
    metadata:
      labels: {{ include "syncer.labels" . }}
      annotations:
        # The agent reads its settings once, so a change must replace the Pods.
        checksum/config: {{ include "syncer.settings" . | sha256sum | quote }}
    spec:
      serviceAccountName: {{ include "syncer.name" . }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {{ include "syncer.labels" . }}}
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
          ports: [{name: http, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/kcp-syncer, readOnly: true}
            - {name: credentials, mountPath: /var/run/kcp-syncer}
          terminationMessagePolicy: FallbackToLogsOnError
      volumes:
        - {name: config, configMap: {name: {{ include "syncer.name" . }}}}
        - {name: credentials, emptyDir: {medium: Memory}}
