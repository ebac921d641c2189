# Generated from the Go types in this folder by "make generate". Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: (devel)
  name: rosters.kcp-syncer.dev
spec:
  group: kcp-syncer.dev
  names:
    kind: Roster
    listKind: RosterList
    plural: rosters
    singular: roster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.annotations.kcp-syncer\.dev/renewed
      name: Renewed
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Roster sums up the SyncTargets of a large fleet. Two agents watch
          the heartbeats and write it, and the others read only this.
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
            description: RosterSpec lists each cluster once.
            properties:
              groups:
                description: Groups has one group for each list of resources.
                items:
                  description: RosterGroup has the clusters that sync the same resources.
                  properties:
                    clusters:
                      description: Clusters are in the order of their names.
                      items:
                        description: Member is all that the agents of other clusters
                          need to know of a SyncTarget.
                        properties:
                          heartbeat:
                            description: |-
                              Heartbeat is the last one of a silent cluster. Of any other, it is only recent enough to tell whether the agent has reported
                              since kcp was last restored.
                            format: date-time
                            type: string
                          joined:
                            description: Joined is when onboard made the SyncTarget,
                              for as long as the agent has yet to get ready there.
                            format: date-time
                            type: string
                          keeps:
                            description: Keeps lists the Namespaces that the cluster
                              keeps although their labels name another cluster.
                            items:
                              type: string
                            type: array
                          labels:
                            additionalProperties:
                              type: string
                            description: Labels are those of the SyncTarget.
                            type: object
                          name:
                            description: Name is the name of the SyncTarget.
                            type: string
                          protocol:
                            description: Protocol says what the agent understands.
                            type: integer
                          ready:
                            description: Ready says that the agent syncs at least
                              one resource.
                            type: boolean
                          restoreFound:
                            description: RestoreFound is when the agent last found
                              that kcp had been restored.
                            format: date-time
                            type: string
                          restorePending:
                            description: RestorePending says that the cluster may
                              still run what kcp has forgotten in that restore.
                            type: boolean
                          room:
                            additionalProperties:
                              type: string
                            description: Room is what no Pod has requested yet.
                            type: object
                          silentSeconds:
                            description: SilentSeconds is set once two heartbeats
                              in a row have been missed. It is the silence that had
                              been measured by then.
                            type: integer
                          starting:
                            description: Starting says that the agent has yet to list
                              all that it watches.
                            type: boolean
                          stopped:
                            description: Stopped says that the agent's last word was
                              that it has stopped.
                            type: boolean
                          switches:
                            description: Switches are those of the SyncTarget and
                              of the cluster's home together.
                            properties:
                              default:
                                description: Default makes the agent place Namespaces
                                  that have no target label on this cluster.
                                type: boolean
                              draining:
                                description: Draining moves what Placements have placed
                                  here to other clusters. Everything else is pinned
                                  and keeps running.
                                type: boolean
                              grows:
                                description: Grows says that the cluster adds nodes
                                  for Pods that are pending. It takes a Job or Pod
                                  for which no cluster has room now.
                                type: boolean
                              paused:
                                description: Paused stops the agent from changing
                                  workloads in the cluster. It still renews tokens
                                  and reports status.
                                type: boolean
                              removing:
                                description: Removing stops everything in the cluster
                                  at once, whether or not it can move. Claims are
                                  retained. The unregister command sets it.
                                type: boolean
                              unschedulable:
                                description: Unschedulable keeps new workloads off
                                  the cluster. What already runs there keeps running.
                                type: boolean
                            type: object
                          takesPart:
                            description: TakesPart says that a Placement may choose
                              the cluster.
                            type: boolean
                        type: object
                      type: array
                    syncs:
                      description: Syncs lists the resources that these clusters can
                        take now.
                      items:
                        type: string
                      type: array
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
