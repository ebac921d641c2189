# The agent's image. Required.
image: ""
# The pull policy for that image. Empty means Kubernetes' default.
imagePullPolicy: ""

# The keys of the agent's config file. syncTargetName defaults to the release's name. The agent's rights are made from the
# names of the resources, so write each as PLURAL.GROUP.
config:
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
    - persistentvolumes
  show:
    - storageclasses.storage.k8s.io
    - ingressclasses.networking.k8s.io
    - priorityclasses.scheduling.k8s.io
    - runtimeclasses.node.k8s.io

# The CA, in PEM, with which Pods verify kcp. Empty means the CA that the agent uses.
workloadCA: ""
# The CA, in PEM, that verifies config.gateway. Empty means the system's roots.
gatewayCA: ""

# The cluster's home, from which the agent gets its workspaces.
home:
  # The agent's credential for the home. `syncer register NAME --under PATH --values FILE` prints it. The cluster keeps the
  # credential, so later upgrades can leave it out.
  kubeconfig: ""

# The credential for each single workspace, keyed by its origin. `syncer register NAME --values FILE` prints them. A workspace that
# you take out is still served until `syncer unregister` removes it.
workspaces: {}

# The number of the agent's replicas. One syncs, and the others stand by.
replicas: 2
# The requests and limits of the agent's container.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {cpu: "2", memory: 1Gi}
# Further environment variables for the agent's container, such as HTTPS_PROXY.
env: []
# ConfigMaps and Secrets from which the agent's container takes environment variables.
envFrom: []
# Further volumes for the agent's Pods.
extraVolumes: []
# Further volume mounts for the agent's container.
extraVolumeMounts: []
# Further labels for the agent's Pods.
podLabels: {}
# Further annotations for the agent's Pods.
podAnnotations: {}
# The affinity of the agent's Pods.
affinity: {}
# How the agent's Pods are spread. An empty list spreads them over nodes.
topologySpreadConstraints: []
# This is merged into a security context for the Pod that meets Pod Security "restricted" and names no user or group.
podSecurityContext: {}
# This is merged into a security context for the container that meets Pod Security "restricted".
securityContext: {}

# The name server, which runs the agent's image. It also takes replicas, resources, podLabels, podAnnotations, affinity,
# topologySpreadConstraints, podSecurityContext and securityContext of its own.
dns:
  # Whether the chart installs the name server.
  enabled: true

# The pull secrets of the agent's and the name server's Pods.
imagePullSecrets: []
# The node selector of the agent's and the name server's Pods.
nodeSelector: {}
# The tolerations of the agent's and the name server's Pods.
tolerations: []
# The priority class of the agent's and the name server's Pods. The default outranks every class that workspaces may use. If
# you choose another, allow only lower classes in config.workspaceDefaults.priorityClasses.
priorityClassName: system-cluster-critical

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
