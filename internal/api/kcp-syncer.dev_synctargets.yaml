# Generated from the Go types in this folder by "make generate". Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: (devel)
  name: synctargets.kcp-syncer.dev
spec:
  group: kcp-syncer.dev
  names:
    kind: SyncTarget
    listKind: SyncTargetList
    plural: synctargets
    singular: synctarget
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.lastHeartbeatTime
      name: Heartbeat
      type: date
    - jsonPath: .status.failing
      name: Failing
      type: integer
    - jsonPath: .spec.unschedulable
      name: Unschedulable
      type: boolean
    - jsonPath: .spec.paused
      name: Paused
      type: boolean
    - jsonPath: .spec.draining
      name: Draining
      type: boolean
    - jsonPath: .status.conditions[?(@.type=="Drained")].status
      name: Drained
      type: string
    - jsonPath: .status.kubernetesVersion
      name: Kubernetes
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.agentVersion
      name: Agent
      priority: 1
      type: string
    - jsonPath: .status.allocatable.cpu
      name: CPU
      priority: 1
      type: string
    - jsonPath: .status.allocatable.memory
      name: Memory
      priority: 1
      type: string
    - jsonPath: .status.room.cpu
      name: Free CPU
      priority: 1
      type: string
    - jsonPath: .status.room.memory
      name: Free Memory
      priority: 1
      type: string
    - jsonPath: .status.workspaces.total
      name: Workspaces
      priority: 1
      type: integer
    - jsonPath: .spec.default
      name: Default
      priority: 1
      type: boolean
    - jsonPath: .status.origin
      name: Origin
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: SyncTarget is a cluster on which this workspace can place workloads,
          with the label kcp-syncer.dev/target.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: SyncTargetSpec holds the switches, and in a home also the
              workspaces for which they hold.
            properties:
              default:
                description: Default makes the agent place Namespaces that have no
                  target label on this cluster.
                type: boolean
              draining:
                description: Draining moves what Placements have placed here to other
                  clusters. Everything else is pinned and keeps running.
                type: boolean
              grows:
                description: Grows says that the cluster adds nodes for Pods that
                  are pending. It takes a Job or Pod for which no cluster has room
                  now.
                type: boolean
              paused:
                description: Paused stops the agent from changing workloads in the
                  cluster. It still renews tokens and reports status.
                type: boolean
              removing:
                description: Removing stops everything in the cluster at once, whether
                  or not it can move. Claims are retained. The unregister command
                  sets it.
                type: boolean
              unschedulable:
                description: Unschedulable keeps new workloads off the cluster. What
                  already runs there keeps running.
                type: boolean
              workspaces:
                description: Workspaces is set only in the cluster's home. It says
                  in which workspaces onboard registers the cluster.
                properties:
                  export:
                    description: |-
                      Export names the APIExport, such as root:platform:workloads, that onboard keeps up to date and binds in each workspace. Without
                      it, each workspace gets CRDs of its own.
                    type: string
                  gateway:
                    description: Gateway is the gateway that the agent dials. With
                      it, the agent also gets the rights that webhooks need.
                    properties:
                      ca:
                        description: CA verifies the gateway, and is in PEM. Without
                          it, the system's roots do.
                        type: string
                      url:
                        description: URL is the gateway's address, without a workspace.
                        type: string
                    required:
                    - url
                    type: object
                  leaveOut:
                    description: LeaveOut lists the resources that each workspace
                      gets as CRDs although there is an export.
                    items:
                      type: string
                    type: array
                  resumeAfterRestore:
                    description: ResumeAfterRestore ends the pause in each workspace
                      whose agent had found a restore of kcp by this time.
                    format: date-time
                    type: string
                  rights:
                    description: Rights holds the agent's settings from which onboard
                      works out its rights in each workspace.
                    properties:
                      kinds:
                        description: Kinds are synced besides those. This list has
                          no default.
                        items:
                          type: string
                        type: array
                      mirror:
                        description: Mirror are those that the agent mirrors.
                        items:
                          type: string
                        type: array
                      resources:
                        description: Resources are those that the agent syncs.
                        items:
                          type: string
                        type: array
                      serveOnly:
                        description: ServeOnly are those whose APIs the agent only
                          publishes.
                        items:
                          type: string
                        type: array
                      show:
                        description: Show are the cluster-scoped ones that the agent
                          shows.
                        items:
                          type: string
                        type: array
                    type: object
                  selector:
                    description: Selector is a label selector, such as tier=gold,
                      for the Workspaces directly below Under. What lies within one
                      of those follows it.
                    type: string
                  under:
                    description: Under is the path of a workspace, such as root:teams.
                      The workspaces below it get the cluster, at any depth.
                    maxLength: 1024
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(:[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                required:
                - under
                type: object
            type: object
          status:
            description: SyncTargetStatus is the agent's report on itself and its
              cluster.
            properties:
              agentVersion:
                description: AgentVersion is the release of the agent.
                type: string
              allocatable:
                additionalProperties:
                  type: string
                description: Allocatable is the sum of what the cluster's nodes can
                  give to Pods.
                type: object
              capacity:
                additionalProperties:
                  type: string
                description: Capacity is the sum of the capacities of the cluster's
                  nodes.
                type: object
              clusterID:
                description: ClusterID is the UID of the cluster's kube-system Namespace.
                  An agent in another cluster refuses to serve this SyncTarget.
                type: string
              conditions:
                description: Conditions describe the state of the agent and its features.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause of the status in sentences, with the
                        remedy if there is one.
                      type: string
                    observedGeneration:
                      description: The generation of the object that the condition
                        describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause of the status in one word.
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      description: The name of the condition.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              failing:
                description: Failing is the number of objects that are not in sync.
                type: integer
              failures:
                description: Failures lists the first 100 objects that are not in
                  sync. Each of them has a Warning Event too. In a home, it lists
                  workspaces.
                items:
                  description: Failure names an object that has a problem, and the
                    cause.
                  properties:
                    message:
                      description: Message is the cause in sentences, with the remedy
                        if there is one.
                      type: string
                    name:
                      description: Name is the object's name.
                      type: string
                    namespace:
                      description: Namespace is the object's namespace in the workspace.
                      type: string
                    reason:
                      description: Reason is the cause in one word.
                      type: string
                    resource:
                      description: Resource is the object's resource with its group,
                        such as deployments.apps.
                      type: string
                  type: object
                type: array
              home:
                description: Home holds the switches that the agent has read in its
                  home. They count besides those in the spec.
                properties:
                  default:
                    description: Default makes the agent place Namespaces that have
                      no target label on this cluster.
                    type: boolean
                  draining:
                    description: Draining moves what Placements have placed here to
                      other clusters. Everything else is pinned and keeps running.
                    type: boolean
                  grows:
                    description: Grows says that the cluster adds nodes for Pods that
                      are pending. It takes a Job or Pod for which no cluster has
                      room now.
                    type: boolean
                  paused:
                    description: Paused stops the agent from changing workloads in
                      the cluster. It still renews tokens and reports status.
                    type: boolean
                  removing:
                    description: Removing stops everything in the cluster at once,
                      whether or not it can move. Claims are retained. The unregister
                      command sets it.
                    type: boolean
                  unschedulable:
                    description: Unschedulable keeps new workloads off the cluster.
                      What already runs there keeps running.
                    type: boolean
                type: object
              kubernetesVersion:
                description: KubernetesVersion is the version of the cluster's API
                  server.
                type: string
              lastHeartbeatTime:
                description: LastHeartbeatTime is when the agent last wrote this status.
                  A running agent does so every 30 seconds.
                format: date-time
                type: string
              origin:
                description: Origin is the value of the label kcp-syncer.dev/origin
                  on this workspace's objects in the cluster.
                type: string
              pending:
                description: Pending lists what the agent would do to its copies if
                  the pause after a restore of kcp ended now.
                properties:
                  count:
                    description: Count is the number of changes.
                    type: integer
                  items:
                    description: Items lists the first 1,000 changes.
                    items:
                      description: Pending is what an agent that has paused after
                        a restore would do to one copy.
                      properties:
                        action:
                          description: Action is Create, Change, Replace, Delete,
                            Orphan (delete the copy once its grace is over) or Retain
                            (keep a claim's data).
                          type: string
                        name:
                          description: Name is the object's name.
                          type: string
                        namespace:
                          description: Namespace is the object's namespace in the
                            workspace.
                          type: string
                        resource:
                          description: Resource is the object's resource with its
                            group, such as deployments.apps.
                          type: string
                      type: object
                    type: array
                type: object
              placement:
                description: Placement is what the agents of other clusters must know
                  about this one.
                properties:
                  drain:
                    description: Drain says what a drain would do if it began now.
                      Only an agent that has the workspace from a home reports it.
                    properties:
                      moves:
                        description: Moves is the number of those that would move
                          to another cluster.
                        type: integer
                      moving:
                        description: Moving lists the first 20 that would move.
                        items:
                          description: Failure names an object that has a problem,
                            and the cause.
                          properties:
                            message:
                              description: Message is the cause in sentences, with
                                the remedy if there is one.
                              type: string
                            name:
                              description: Name is the object's name.
                              type: string
                            namespace:
                              description: Namespace is the object's namespace in
                                the workspace.
                              type: string
                            reason:
                              description: Reason is the cause in one word.
                              type: string
                            resource:
                              description: Resource is the object's resource with
                                its group, such as deployments.apps.
                              type: string
                          type: object
                        type: array
                      staying:
                        description: Staying lists the first 20 that would be pinned,
                          and why.
                        items:
                          description: Failure names an object that has a problem,
                            and the cause.
                          properties:
                            message:
                              description: Message is the cause in sentences, with
                                the remedy if there is one.
                              type: string
                            name:
                              description: Name is the object's name.
                              type: string
                            namespace:
                              description: Namespace is the object's namespace in
                                the workspace.
                              type: string
                            reason:
                              description: Reason is the cause in one word.
                              type: string
                            resource:
                              description: Resource is the object's resource with
                                its group, such as deployments.apps.
                              type: string
                          type: object
                        type: array
                      stays:
                        description: Stays is the number of those that would be pinned.
                        type: integer
                    type: object
                  keeps:
                    description: Keeps lists the Namespaces that the cluster keeps
                      although their labels name another cluster.
                    items:
                      type: string
                    type: array
                  pinned:
                    description: Pinned lists the first 100 Namespaces and objects
                      that cannot leave the cluster, and why.
                    items:
                      description: Failure names an object that has a problem, and
                        the cause.
                      properties:
                        message:
                          description: Message is the cause in sentences, with the
                            remedy if there is one.
                          type: string
                        name:
                          description: Name is the object's name.
                          type: string
                        namespace:
                          description: Namespace is the object's namespace in the
                            workspace.
                          type: string
                        reason:
                          description: Reason is the cause in one word.
                          type: string
                        resource:
                          description: Resource is the object's resource with its
                            group, such as deployments.apps.
                          type: string
                      type: object
                    type: array
                  syncs:
                    description: Syncs lists the resources that the cluster can take
                      now.
                    items:
                      type: string
                    type: array
                  takesPart:
                    description: TakesPart says that a Placement may choose the cluster.
                      It is false if the agent serves only some namespaces.
                    type: boolean
                type: object
              protocol:
                description: |-
                  Protocol is a number that says what the agent understands. A feature that needs several agents is used only between those
                  that have it. From 1 on, an agent accepts a move before the old cluster stops anything. From 2 on, it reads ClusterReports.
                type: integer
              quota:
                description: Quota is the operator's budget for all of the workspace's
                  namespaces in this cluster, and how much of it is used.
                properties:
                  hard:
                    additionalProperties:
                      type: string
                    description: |-
                      Hard is the set of enforced hard limits for each named resource.
                      More info: https://kubernetes.io/docs/concepts/policy/resource-quotas/
                    type: object
                  used:
                    additionalProperties:
                      type: string
                    description: Used is the current observed total usage of the resource
                      in the namespace.
                    type: object
                type: object
              resources:
                description: Resources lists the resources that the agent was asked
                  to sync, each with a condition of its own.
                items:
                  description: ResourceStatus is the state of one resource that the
                    agent syncs.
                  properties:
                    conditions:
                      description: Conditions holds the condition Ready, which says
                        whether the resource syncs.
                      items:
                        properties:
                          lastTransitionTime:
                            description: When the status last changed.
                            format: date-time
                            type: string
                          message:
                            description: The cause of the status in sentences, with
                              the remedy if there is one.
                            type: string
                          observedGeneration:
                            description: The generation of the object that the condition
                              describes.
                            format: int64
                            type: integer
                          reason:
                            description: The cause of the status in one word.
                            type: string
                          status:
                            description: True, False or Unknown.
                            type: string
                          type:
                            description: The name of the condition.
                            type: string
                        required:
                        - status
                        - type
                        type: object
                      type: array
                      x-kubernetes-list-map-keys:
                      - type
                      x-kubernetes-list-type: map
                    name:
                      description: Name is the resource with its group, such as deployments.apps.
                      type: string
                    version:
                      description: Version is the API version in which the agent syncs
                        the resource.
                      type: string
                  type: object
                type: array
              room:
                additionalProperties:
                  type: string
                description: Room is what no Pod has requested yet, summed over the
                  nodes that take Pods.
                type: object
              workspaces:
                description: Workspaces is set only in the cluster's home, where it
                  counts the workspaces that have the cluster.
                properties:
                  others:
                    description: Others is the number of further workspaces that the
                      agent serves. The home's switches do not hold in those.
                    type: integer
                  ready:
                    description: Ready is the number of those in which the agent syncs.
                    type: integer
                  total:
                    description: Total is the number of workspaces that are selected
                      for the cluster, or that still have it.
                    type: integer
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
