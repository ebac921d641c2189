# The agent's image. Required.
image: ""
imagePullPolicy: ""

# The agent's config file, as in docs/reference/settings.md. syncTargetName defaults to the release's name.
config:
  # The agent's rights are made from these names and those of kinds, so write each as PLURAL.GROUP.
  resources:
    - deployments.apps
    - statefulsets.apps
    - daemonsets.apps
    - replicasets.apps
    - jobs.batch
    - cronjobs.batch
    - pods
    - services
    - ingresses.networking.k8s.io
    - networkpolicies.networking.k8s.io
    - persistentvolumeclaims
    - horizontalpodautoscalers.autoscaling
    - poddisruptionbudgets.policy
    - replicationcontrollers
    - resourcequotas
    - limitranges
    - endpoints
    - endpointslices.discovery.k8s.io
    - resourceclaimtemplates.resource.k8s.io
  mirror:
    - pods
    - replicasets.apps
    - jobs.batch
    - persistentvolumeclaims
    - endpointslices.discovery.k8s.io
    - events
    - endpoints
    - controllerrevisions.apps
  serveOnly:
    - limitranges
    - endpoints
    - nodes
    - ingressclasses.networking.k8s.io
    - storageclasses.storage.k8s.io
    - priorityclasses.scheduling.k8s.io
    - podtemplates
  show:
    - storageclasses.storage.k8s.io
    - ingressclasses.networking.k8s.io
    - priorityclasses.scheduling.k8s.io
    - runtimeclasses.node.k8s.io

# The CA, in PEM, with which Pods verify kcp. Empty means the agent's own.
workloadCA: ""
# The CA, in PEM, that verifies config.gateway. Empty means the system's.
gatewayCA: ""

# The credential for each workspace, by its origin. `syncer register NAME --values FILE` prints them.
# One that you take out is still served, until `syncer unregister` removes it.
workspaces: {}

# One replica syncs, and the others stand by.
replicas: 2
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {cpu: "2", memory: 1Gi}
env: []
envFrom: []
extraVolumes: []
extraVolumeMounts: []
podLabels: {}
podAnnotations: {}
affinity: {}
# Empty spreads the replicas over nodes.
topologySpreadConstraints: []
# These are merged into contexts that meet Pod Security "restricted", and name no user or group.
podSecurityContext: {}
securityContext: {}

# The name server, which runs the agent's image. It also takes replicas, resources, podLabels, podAnnotations, affinity,
# topologySpreadConstraints, podSecurityContext and securityContext of its own.
dns:
  enabled: true

# For the agent's and the name server's Pods.
imagePullSecrets: []
nodeSelector: {}
tolerations: []
# This class outranks all that workspaces may use. With another, keep config.workspaceDefaults.priorityClasses below it.
priorityClassName: system-cluster-critical

# On every object.
commonLabels: {}
commonAnnotations: {}

# For the Prometheus operator.
serviceMonitor:
  enabled: false
  labels: {}
  interval: ""
