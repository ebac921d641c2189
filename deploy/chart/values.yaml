# The agent's image. Required.
image: ""
imagePullSecrets: []

# The agent's config file, as in docs/config.md. syncTargetName defaults to the release's name.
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

# One replica syncs, and the others stand by.
replicas: 2
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {cpu: "2", memory: 1Gi}
nodeSelector: {}
tolerations: []
priorityClassName: ""
