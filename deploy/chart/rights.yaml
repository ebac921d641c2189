# The agent's rights in the cluster. The chart and `syncer register` grant them, and `syncer check` tries them.
#
# Each row gives one rule for each of its resources, which are written as PLURAL.GROUP. A row counts only if
# its `when` is true, its `unless` is false, and its `names` are not an empty list.

# For cluster-scoped objects, and for single objects in other namespaces.
global:
  - resources: ${shown}
    verbs: [list, watch]
  # Isolated Pods stay open to the addresses of the API servers.
  - resources: [endpointslices.discovery.k8s.io]
    names: [kubernetes]
    verbs: [list, watch]
  - resources: [namespaces]
    verbs: [get, list, watch, create, patch, delete]
    unless: ${existingNamespaces}
  - resources: [customresourcedefinitions.apiextensions.k8s.io]
    verbs: [get, list, watch]
    unless: ${existingNamespaces}
  # Nodes give the cluster's capacity. One of the PriorityClasses may be the default for Pods.
  - resources: [nodes, priorityclasses.scheduling.k8s.io]
    verbs: [list, watch]
    unless: ${existingNamespaces}
  # The UID of kube-system identifies the cluster.
  - resources: [namespaces]
    names: [kube-system]
    verbs: [get]
    when: ${existingNamespaces}
  - resources: [customresourcedefinitions.apiextensions.k8s.io]
    names: ${definitions}
    verbs: [get, list, watch]
    when: ${existingNamespaces}

# With existingNamespaces, each workspace has a ClusterRole of its own with these rules.
workspace:
  - resources: [namespaces]
    names: ${mappedNamespaces}
    verbs: [get, list, watch]
    when: ${existingNamespaces}

# In every namespace, or with existingNamespaces only in those of the workspaces.
namespaced:
  - resources: [configmaps, secrets]
    verbs: [get, list, watch, create, patch, delete]
  - resources: [pods, horizontalpodautoscalers.autoscaling]
    verbs: [get, list, watch]
  # Before it accepts a move, the agent creates the Pods of each template as a dry run.
  - resources: [pods]
    verbs: [create]
  - resources: [persistentvolumeclaims]
    verbs: [list, patch, delete]
  # The agent's own NetworkPolicies isolate the workspaces, and leave the ports of exposed Services open.
  - resources: [networkpolicies.networking.k8s.io]
    verbs: [get, list, watch, create, patch, delete]
  - resources: [services]
    verbs: [get, list, watch]

  - resources: [pods/log]
    verbs: [get]
    when: ${gateway}
  # A WebSocket is opened with get, and a SPDY stream with create.
  - resources: [pods/exec, pods/attach, pods/portforward]
    verbs: [get, create]
    when: ${gateway}
  - resources: [pods/eviction]
    verbs: [create]
    when: ${gateway}
  - resources: [pods/ephemeralcontainers, pods/resize]
    verbs: [patch]
    when: ${gateway}
  - resources: [pods/proxy]
    verbs: [get, create, update, patch, delete]
    when: ${gateway}
  - resources: [pods.metrics.k8s.io]
    verbs: [list]
    when: ${gateway}
  - resources: [pods/status]
    verbs: [patch]

  - resources: ${synced}
    verbs: [get, list, watch, create, patch, delete]
  - resources: ${mirrored}
    verbs: [get, list, watch, patch, delete]
  - resources: [events]
    verbs: [get, list, watch]
    when: ${relaysEvents}
  # The resources of the operator's `objects`, which the agent keeps in each namespace.
  - resources: ${kept}
    verbs: [list, watch, create, patch]
  - resources: [serviceaccounts]
    verbs: [list, watch, create, patch]
    unless: ${existingNamespaces}
  # The agent divides a workspace's quota among its namespaces, and learns from Events which of them needs more.
  - resources: [resourcequotas]
    verbs: [get, list, watch, create, patch, delete]
    when: ${quota}
  - resources: [events]
    verbs: [list, watch]
    when: ${quota}

# In the agent's own namespace.
own:
  # The agent makes each workspace's DNS Service, once it sees a ready Pod of the name server.
  - resources: [services]
    verbs: [list, watch, create, patch]
  - resources: [pods]
    verbs: [list, watch]
  # Each workspace has a Lease as its checkpoint, by which the agent notices a restore of kcp.
  - resources: [leases.coordination.k8s.io]
    verbs: [get, create, patch]
  - resources: [leases.coordination.k8s.io]
    names: ["${name}"]
    verbs: [update]
    when: ${leaderElect}
  # The agent reads its credentials from Secrets, and stores renewed tokens beside them.
  - resources: [secrets]
    verbs: [get, list, watch, create, patch]
    when: ${credentialsDir}
  # The agent removes a workspace that its home reports as deleted. An agent with existingNamespaces has no home.
  - resources: [services, leases.coordination.k8s.io]
    verbs: [delete]
    when: ${credentialsDir}
    unless: ${existingNamespaces}
