# Generated from the Go types in this folder by "make generate". Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: (devel)
  name: placements.kcp-syncer.dev
spec:
  group: kcp-syncer.dev
  names:
    kind: Placement
    listKind: PlacementList
    plural: placements
    singular: placement
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .spec.failoverAfter
      name: Failover
      type: string
    - jsonPath: .status.runs
      name: Runs
      type: string
    - jsonPath: .status.waiting
      name: Waiting
      type: integer
    - jsonPath: .status.passedOver
      name: Passed Over
      type: string
    - jsonPath: .status.rollout
      name: Rollout
      type: string
    - jsonPath: .spec.default
      name: Default
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Placement chooses clusters for the Namespaces and objects that
          name it in the label kcp-syncer.dev/placement.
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
            default: {}
            description: PlacementSpec says which clusters may be chosen, and how
              many.
            properties:
              clusters:
                description: Clusters lists groups of clusters in order of preference.
                  An empty list matches every SyncTarget.
                items:
                  description: ClusterGroup is one rank in a Placement's order of
                    preference.
                  properties:
                    selector:
                      description: Selector matches the labels of SyncTargets.
                      properties:
                        matchExpressions:
                          description: Further requirements, all of which must be
                            met.
                          items:
                            properties:
                              key:
                                description: The key of a label.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: How the label is compared with the values.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: The values for In and NotIn. The other
                                  operators take none.
                                items:
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: In and NotIn need values, and the other operators
                                take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 32
                          type: array
                        matchLabels:
                          additionalProperties:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: The labels that must be present, with these
                            values.
                          type: object
                      type: object
                    weight:
                      default: 1
                      description: Weight is the share of the replicas that each matching
                        cluster gets in the mode Split.
                      maximum: 1000
                      minimum: 1
                      type: integer
                  required:
                  - selector
                  type: object
                maxItems: 32
                type: array
              default:
                description: |-
                  Default makes the agents label each Namespace that has no label for this Placement. A default cluster comes before it. Of
                  several such Placements, the workspace's own come before those from a home, and then the first by name counts.
                type: boolean
              failoverAfter:
                description: |-
                  FailoverAfter is how long a cluster may be silent before other clusters take over its work. It must be at least 2m.
                  Without it, nothing fails over.
                maxLength: 32
                pattern: ^([0-9]+(\.[0-9]+)?(h|m|s))+$
                type: string
                x-kubernetes-validations:
                - message: must be at least 2m
                  rule: duration(self) >= duration('2m')
              fence:
                description: |-
                  Fence makes an agent that has lost contact with kcp stop the workloads that would fail over, before failoverAfter
                  has passed. It needs failoverAfter.
                type: boolean
              mode:
                default: One
                description: |-
                  Mode says where a workload runs. One chooses a single cluster, Each runs a full copy in every matching cluster,
                  and Split divides the replicas between the matching clusters.
                enum:
                - One
                - Each
                - Split
                type: string
              overlap:
                description: |-
                  Overlap says whether a move may run a workload in two clusters for a while. Auto, which is the default, allows that for
                  Deployments that surge in a rolling update and have no claim. Never stops the old copy first. So does a fence.
                enum:
                - Auto
                - Never
                type: string
              overrides:
                description: Overrides change objects for some clusters. They apply
                  in their order.
                items:
                  description: Override changes some objects for some clusters.
                  properties:
                    clusters:
                      description: Clusters matches the labels of SyncTargets. Without
                        it, the override holds in every cluster.
                      properties:
                        matchExpressions:
                          description: Further requirements, all of which must be
                            met.
                          items:
                            properties:
                              key:
                                description: The key of a label.
                                maxLength: 317
                                pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                type: string
                              operator:
                                description: How the label is compared with the values.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                description: The values for In and NotIn. The other
                                  operators take none.
                                items:
                                  maxLength: 63
                                  pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: In and NotIn need values, and the other operators
                                take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                && size(self.values) > 0)
                          maxItems: 32
                          type: array
                        matchLabels:
                          additionalProperties:
                            maxLength: 63
                            pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                            type: string
                          description: The labels that must be present, with these
                            values.
                          type: object
                      type: object
                    patch:
                      description: |-
                        Patch is a strategic merge patch, or a merge patch for a custom kind. In its strings, ${cluster.name} and
                        ${cluster.labels.KEY} stand for the name and the labels of the SyncTarget.
                      properties:
                        metadata:
                          description: The labels and annotations to change.
                          properties:
                            name:
                              description: An override cannot change this.
                              type: string
                              x-kubernetes-validations:
                              - message: 'an override cannot change a name: pick the
                                  object with target'
                                rule: "false"
                            namespace:
                              description: An override cannot change this.
                              type: string
                              x-kubernetes-validations:
                              - message: 'an override cannot change a name: pick the
                                  object with target'
                                rule: "false"
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        spec:
                          description: The fields of the spec to change.
                          properties:
                            selector:
                              description: An override cannot change this.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                              x-kubernetes-validations:
                              - message: an override cannot change a selector
                                rule: "false"
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    target:
                      description: Target says which objects to change.
                      properties:
                        group:
                          description: Group is the API group of a custom kind that
                            has the same name as one of Kubernetes' own.
                          maxLength: 253
                          type: string
                        kind:
                          description: Kind is that of the objects, such as Deployment.
                          maxLength: 63
                          pattern: ^[A-Z][A-Za-z0-9]*$
                          type: string
                        name:
                          description: Name picks one object. Without it, all objects
                            of the kind are changed.
                          maxLength: 253
                          type: string
                      required:
                      - kind
                      type: object
                  required:
                  - patch
                  - target
                  type: object
                maxItems: 64
                type: array
              rollout:
                description: Rollout makes edits reach the chosen clusters in stages.
                properties:
                  stages:
                    description: Stages are in their order. A cluster belongs to the
                      first that selects it, and those that none selects come last.
                    items:
                      description: Stage is some clusters that get an edit together.
                      properties:
                        selector:
                          description: Selector matches the labels of SyncTargets.
                          properties:
                            matchExpressions:
                              description: Further requirements, all of which must
                                be met.
                              items:
                                properties:
                                  key:
                                    description: The key of a label.
                                    maxLength: 317
                                    pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$
                                    type: string
                                  operator:
                                    description: How the label is compared with the
                                      values.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    description: The values for In and NotIn. The
                                      other operators take none.
                                    items:
                                      maxLength: 63
                                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: In and NotIn need values, and the other
                                    operators take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values)
                                    && size(self.values) > 0)
                              maxItems: 32
                              type: array
                            matchLabels:
                              additionalProperties:
                                maxLength: 63
                                pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                                type: string
                              description: The labels that must be present, with these
                                values.
                              type: object
                          type: object
                        soak:
                          description: Soak is how long each of these clusters must
                            be healthy with an edit before the next stage gets it.
                          maxLength: 32
                          pattern: ^([0-9]{1,5}(\.[0-9]+)?(h|m|s))+$
                          type: string
                      required:
                      - selector
                      type: object
                    maxItems: 16
                    type: array
                type: object
            type: object
            x-kubernetes-validations:
            - message: fence needs failoverAfter
              rule: '!has(self.fence) || !self.fence || has(self.failoverAfter)'
          status:
            description: PlacementStatus shows what the Placement has chosen. Of the
              living agents, the one whose name sorts first writes it.
            properties:
              clusters:
                description: Clusters has an entry for each cluster.
                items:
                  description: PlacementCluster is the state of one cluster under
                    a Placement.
                  properties:
                    name:
                      description: Name is the name of the SyncTarget.
                      type: string
                    passedOver:
                      description: PassedOver says why the cluster gets nothing new.
                        It is empty if the cluster can be chosen.
                      type: string
                    placed:
                      description: Placed is the number of Namespaces and objects
                        that are placed on the cluster.
                      type: integer
                  type: object
                type: array
              passedOver:
                description: PassedOver sums up in one line which clusters get nothing
                  new, for kubectl's column.
                type: string
              rollout:
                description: Rollout sums those up in one line, for kubectl's column.
                type: string
              rollouts:
                description: Rollouts lists the first 100 Namespaces and objects whose
                  edits have yet to reach the last stage, the halted ones first.
                items:
                  description: UnitRollout says how far the edits of a Namespace or
                    an object have come.
                  properties:
                    halted:
                      description: Halted says that the edits have failed, and go
                        no further.
                      type: boolean
                    message:
                      description: Message says what the next stage waits for, or
                        what has failed.
                      type: string
                    stage:
                      description: Stage is the latest that has the edits. The first
                        is 1.
                      type: integer
                    unit:
                      description: Unit is its namespace, resource and name.
                      type: string
                  type: object
                type: array
              runs:
                description: Runs sums up in one line how much is placed on each cluster,
                  for kubectl's column.
                type: string
              waiting:
                description: Waiting is the number of Namespaces and objects that
                  have no cluster yet.
                type: integer
            type: object
        type: object
        x-kubernetes-validations:
        - message: the name must fit in a label, which takes 63 characters
          rule: size(self.metadata.name) <= 63
    served: true
    storage: true
    subresources:
      status: {}
