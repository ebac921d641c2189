# This quota limits nothing. Some clusters, such as GKE's, admit a system priority class only in a namespace that has a
# quota for it.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: ${labels}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: ["${priorityClassName}"]}]
---
# Later commands read from this ConfigMap how the agent is installed.
apiVersion: v1
kind: ConfigMap
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: ${labels}
  annotations: ${configAnnotations}
data: ${configFiles}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: ${labels}
spec:
  replicas: ${replicas}
  selector:
    matchLabels: ${labels}
  strategy: {type: RollingUpdate}
  template:
    metadata:
      labels: ${labels}
      # The agent reads its settings once, so a change must replace the Pods.
      annotations: {checksum/config: "${configChecksum}"}
    spec:
      serviceAccountName: "${name}"
      priorityClassName: "${priorityClassName}"
      # This names no user or group. The image has one, and OpenShift admits only those that it chooses itself.
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: ${labels}
      containers:
        - name: syncer
          image: "${image}"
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
          resources: ${resources}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/kcp-syncer, readOnly: true}
            - {name: credentials, mountPath: /var/run/kcp-syncer}
      volumes:
        - {name: config, configMap: {name: "${name}"}}
        - {name: credentials, emptyDir: {medium: Memory}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "${name}"
  namespace: "${namespace}"
  labels: ${labels}
spec:
  selector:
    matchLabels: ${labels}
  maxUnavailable: 1
  # An outage of kcp must not block the draining of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
