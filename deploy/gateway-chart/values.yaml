# The agent's image, which has the gateway too. Required.
image: ""
imagePullPolicy: ""
imagePullSecrets: []

kcp:
  # The address of kcp's front proxy. Required.
  server: ""
  # Its CA, in PEM. Empty means the system's.
  ca: ""

tls:
  # A Secret of the type kubernetes.io/tls, for the gateway's address and for webhooks.url.
  secretName: kcp-syncer-gateway-tls
  # Its key with the CA, such as cert-manager's ca.crt. Without one, calls of webhooks fail for a moment at each renewal.
  caKey: ""

# For users, Pods and agents. A load balancer must pass TCP through, and have no session affinity.
service:
  type: ClusterIP
  port: 443
  annotations: {}
  # Further fields of its spec, such as loadBalancerClass.
  spec: {}

# For kcp alone.
webhooks:
  enabled: true
  # How every shard reaches the Service below. Empty means https://kcp-syncer-webhooks.NAMESPACE.svc.
  url: ""
  service:
    type: ClusterIP
    port: 443
    annotations: {}
    spec: {}

replicas: 2
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {cpu: "2", memory: 1Gi}
extraArgs: []
env: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []
podLabels: {}
podAnnotations: {}
affinity: {}
# Empty spreads the replicas over nodes.
topologySpreadConstraints: []
nodeSelector: {}
tolerations: []
priorityClassName: ""
# These are merged into contexts that meet Pod Security "restricted", and name no user or group.
podSecurityContext: {}
securityContext: {}

# On every object.
commonLabels: {}
commonAnnotations: {}

# For the Prometheus operator.
serviceMonitor:
  enabled: false
  labels: {}
  interval: ""
