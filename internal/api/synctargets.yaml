apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: synctargets.kcp-syncer.dev
spec:
  group: kcp-syncer.dev
  scope: Cluster
  names: {kind: SyncTarget, listKind: SyncTargetList, plural: synctargets, singular: synctarget}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Heartbeat, type: date, jsonPath: .status.lastHeartbeatTime}
        - {name: Failing, type: integer, jsonPath: .status.failing}
        - {name: Unschedulable, type: boolean, jsonPath: .spec.unschedulable}
        - {name: Paused, type: boolean, jsonPath: .spec.paused}
        - {name: Draining, type: boolean, jsonPath: .spec.draining}
        - {name: Drained, type: string, jsonPath: '.status.conditions[?(@.type=="Drained")].status'}
        - {name: Kubernetes, type: string, jsonPath: .status.kubernetesVersion}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Agent, type: string, jsonPath: .status.agentVersion, priority: 1}
        - {name: CPU, type: string, jsonPath: .status.allocatable.cpu, priority: 1}
        - {name: Memory, type: string, jsonPath: .status.allocatable.memory, priority: 1}
        - {name: Free CPU, type: string, jsonPath: .status.room.cpu, priority: 1}
        - {name: Free Memory, type: string, jsonPath: .status.room.memory, priority: 1}
        - {name: Default, type: boolean, jsonPath: .spec.default, priority: 1}
        - {name: Origin, type: string, jsonPath: .status.origin, priority: 1}
      schema:
        openAPIV3Schema:
          description: A cluster on which this workspace can place workloads, with the label kcp-syncer.dev/target.
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                default: {type: boolean, description: The agent places Namespaces that have no target label on this cluster.}
                unschedulable: {type: boolean, description: The cluster takes nothing new. What runs there goes on.}
                paused: {type: boolean, description: Only tokens and status move.}
                draining: {type: boolean, description: "What Placements have placed moves away, and all else is pinned and keeps running."}
                removing: {type: boolean, description: "With draining, everything leaves the cluster at once, pinned or not. The unregister command sets both."}
            status:
              type: object
              properties:
                clusterID: {type: string, description: The UID of the cluster's kube-system Namespace. An agent in another cluster refuses this name.}
                origin: {type: string, description: The origin label of this workspace's objects in the cluster.}
                lastHeartbeatTime: {type: string, format: date-time, description: A running agent writes this every 30 seconds.}
                agentVersion: {type: string}
                nameServerPort: {type: integer, description: The port that this workspace last had on the shared name server.}
                kubernetesVersion: {type: string}
                capacity: {type: object, additionalProperties: {type: string}, description: The sum over the cluster's nodes.}
                allocatable: {type: object, additionalProperties: {type: string}, description: The sum over the cluster's nodes.}
                room: {type: object, additionalProperties: {type: string}, description: What no Pod has requested on the nodes that take Pods.}
                quota:
                  description: The operator's budget for all of the workspace's namespaces in this cluster.
                  type: object
                  properties:
                    hard: {type: object, additionalProperties: {type: string}}
                    used: {type: object, additionalProperties: {type: string}}
                conditions: &conditions
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                resources:
                  description: The resources that the agent was asked for, each with its own condition.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      version: {type: string}
                      conditions: *conditions
                failing: {type: integer, description: The number of objects that are not in sync.}
                failures:
                  description: The first 100 of those objects. Each of them has a Warning Event too.
                  type: array
                  items: &failure
                    type: object
                    properties:
                      resource: {type: string}
                      namespace: {type: string}
                      name: {type: string}
                      reason: {type: string}
                      message: {type: string}
                pending:
                  description: What the agent would do to its copies if the pause after a restore of kcp ended now.
                  type: object
                  properties:
                    count: {type: integer}
                    items:
                      description: The first 1,000 of them.
                      type: array
                      items:
                        type: object
                        properties:
                          resource: {type: string}
                          namespace: {type: string}
                          name: {type: string}
                          action: {type: string}
                placement:
                  description: What the other agents must know of this one.
                  type: object
                  properties:
                    takesPart: {type: boolean, description: The agent has the rights that Placements need.}
                    syncs: {type: array, items: {type: string}, description: The resources that it can take now.}
                    keeps: {type: array, items: {type: string}, description: The Namespaces that it keeps although their labels name another cluster.}
                    pinned: {type: array, items: *failure, description: "The first 100 Namespaces and objects that cannot leave, and why."}
