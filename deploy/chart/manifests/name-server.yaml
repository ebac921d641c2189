# The name server that all workspaces share. Running Pods depend on it, so Helm keeps these objects when the release is
# uninstalled, and `syncer unregister` deletes them.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: "kcp-syncer-names-${target}"
  namespace: "${namespace}"
  labels: ${labels}
  annotations: {helm.sh/resource-policy: keep}
spec:
  hard: {pods: 1M}
  scopeSelector:
    matchExpressions: [{scopeName: PriorityClass, operator: In, values: ["${priorityClassName}"]}]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "kcp-syncer-names-${target}"
  namespace: "${namespace}"
  labels: ${labels}
  annotations: {helm.sh/resource-policy: keep}
---
# The name server learns of each workspace from that workspace's Service.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "kcp-syncer-names-${target}"
  namespace: "${namespace}"
  labels: ${labels}
  annotations: {helm.sh/resource-policy: keep}
rules: [{apiGroups: [""], resources: [services], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "kcp-syncer-names-${target}"
  namespace: "${namespace}"
  labels: ${labels}
  annotations: {helm.sh/resource-policy: keep}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "kcp-syncer-names-${target}"}
subjects: [{kind: ServiceAccount, name: "kcp-syncer-names-${target}", namespace: "${namespace}"}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "kcp-syncer-names-${target}"
  namespace: "${namespace}"
  labels: ${labels}
  annotations: {helm.sh/resource-policy: keep}
spec:
  replicas: 2
  selector:
    matchLabels: ${nameServerLabels}
  strategy: {type: RollingUpdate}
  template:
    metadata:
      # The Pods have none of the labels that the agent's Deployment selects.
      labels: ${nameServerLabels}
      # Workloads' Pods that have a subdomain run this image as an init container, which writes their /etc/hosts.
      annotations: {kcp-syncer.dev/hosts-image: "${image}"}
    spec:
      serviceAccountName: "kcp-syncer-names-${target}"
      priorityClassName: "${priorityClassName}"
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: ${nameServerLabels}
      containers:
        - name: name-server
          image: "${image}"
          args:
            - name-server
            - "${target}"
            - "--agent-namespace=${namespace}"
            - "--cluster-domain=${clusterDomain}"
            - "--dns-passthrough=${dnsPassthrough}"
            - --listen=:8080
          ports: [{name: http, containerPort: 8080}]
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 10, timeoutSeconds: 5}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {cpu: "2", memory: 512Mi}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          terminationMessagePolicy: FallbackToLogsOnError
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "kcp-syncer-names-${target}"
  namespace: "${namespace}"
  labels: ${labels}
  annotations: {helm.sh/resource-policy: keep}
spec:
  selector:
    matchLabels: ${nameServerLabels}
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
