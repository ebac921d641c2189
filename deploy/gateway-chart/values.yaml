# The agent's image, which has the gateway too. Required.
image: ""
# The pull policy for that image. Empty means Kubernetes' default.
imagePullPolicy: ""
# The pull secrets of the gateway's Pods.
imagePullSecrets: []

# How the gateway reaches kcp.
kcp:
  # The address of kcp's front proxy. Required.
  server: ""
  # The CA, in PEM, that verifies kcp. Empty means the system's roots.
  ca: ""

# The gateway's own certificate.
tls:
  # A Secret of the type kubernetes.io/tls, whose certificate is valid for the gateway's address and for webhooks.url.
  # Add the name kubernetes.default.svc for programs that dial it.
  secretName: kcp-syncer-gateway-tls
  # The key in that Secret that holds the CA, such as cert-manager's ca.crt. Without it, calls of webhooks fail for a moment at
  # each renewal.
  caKey: ""
  # A cert-manager issuer, such as {name: private-ca, kind: ClusterIssuer}. With it, cert-manager makes and renews that Secret. The
  # issuer must be a CA of your own, because no public CA signs the names by which kcp and Pods call the gateway.
  issuerRef: {}
  # The DNS names or IP addresses at which users and agents reach the gateway. With issuerRef, they go into the certificate.
  names: []

# The controller that registers a home's clusters in all the workspaces that they select.
onboard:
  # A Secret whose key "kubeconfig" leads to the home, as a user who also administers those workspaces. With it, the chart runs
  # the controller. The gateway's own Pods never see that Secret.
  kubeconfigSecret: ""
  # The number of the controller's replicas. One works, and the others stand by.
  replicas: 2
  # The requests and limits of the controller's container.
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {cpu: "2", memory: 1Gi}

# The Service that users, Pods and agents connect to. A load balancer must pass TCP through, and have no session affinity.
service:
  # The type of the Service.
  type: ClusterIP
  # The port of the Service.
  port: 443
  # Annotations for the Service.
  annotations: {}
  # Further fields of the Service's spec, such as loadBalancerClass.
  spec: {}

# The listener through which kcp calls webhooks in the clusters. Only kcp needs to reach it.
webhooks:
  # Whether the gateway takes such calls.
  enabled: true
  # The URL at which every shard of kcp reaches webhooks.service. Empty means https://kcp-syncer-webhooks.NAMESPACE.svc.
  url: ""
  # The Service that kcp connects to.
  service:
    # The type of the Service.
    type: ClusterIP
    # The port of the Service.
    port: 443
    # Annotations for the Service.
    annotations: {}
    # Further fields of the Service's spec, such as loadBalancerClass.
    spec: {}

# The number of the gateway's replicas.
replicas: 2
# How long a replica that is shutting down still takes new connections. It must outlast the time that your load balancer needs to notice.
shutdownDelaySeconds: 10
# How long a replica that is shutting down lets watches, logs, terminals and forwarded ports go on.
terminationGracePeriodSeconds: 60
# The requests and limits of the gateway's container.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {cpu: "2", memory: 1Gi}
# Further flags for `syncer gateway`.
extraArgs: []
# Further environment variables for the gateway's container, such as HTTPS_PROXY.
env: []
# ConfigMaps and Secrets from which the gateway's container takes environment variables.
envFrom: []
# Further volumes for the gateway's Pods.
extraVolumes: []
# Further volume mounts for the gateway's container.
extraVolumeMounts: []
# Further labels for the gateway's Pods.
podLabels: {}
# Further annotations for the gateway's Pods.
podAnnotations: {}
# The affinity of the gateway's Pods.
affinity: {}
# How the gateway's Pods are spread. An empty list spreads them over nodes.
topologySpreadConstraints: []
# The node selector of the gateway's Pods.
nodeSelector: {}
# The tolerations of the gateway's Pods.
tolerations: []
# The priority class of the gateway's Pods.
priorityClassName: ""
# This is merged into a security context for the Pod that meets Pod Security "restricted" and names no user or group.
podSecurityContext: {}
# This is merged into a security context for the container that meets Pod Security "restricted".
securityContext: {}

# Labels for every object that the chart makes.
commonLabels: {}
# Annotations for every object that the chart makes.
commonAnnotations: {}

# A ServiceMonitor for the Prometheus operator.
serviceMonitor:
  # Whether the chart makes the ServiceMonitor.
  enabled: false
  # Labels by which your Prometheus selects the ServiceMonitor.
  labels: {}
  # The time between scrapes. Empty means Prometheus's default.
  interval: ""
