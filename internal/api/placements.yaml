apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: placements.kcp-syncer.dev
spec:
  group: kcp-syncer.dev
  scope: Cluster
  names: {kind: Placement, listKind: PlacementList, plural: placements, singular: placement}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Mode, type: string, jsonPath: .spec.mode}
        - {name: Failover, type: string, jsonPath: .spec.failoverAfter}
        - {name: Runs, type: string, jsonPath: .status.runs}
        - {name: Waiting, type: integer, jsonPath: .status.waiting}
        - {name: Passed Over, type: string, jsonPath: .status.passedOver}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: Chooses clusters for the Namespaces and objects that name it in the label kcp-syncer.dev/placement.
          type: object
          x-kubernetes-validations:
            - {rule: size(self.metadata.name) <= 63, message: "the name must fit in a label, which takes 63 characters"}
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              default: {}
              x-kubernetes-validations:
                - {rule: "!has(self.fence) || !self.fence || has(self.failoverAfter)", message: fence needs failoverAfter}
              properties:
                mode:
                  description: One cluster, a copy in Each, or the replicas Split between them.
                  type: string
                  enum: [One, Each, Split]
                  default: One
                clusters:
                  description: In order of preference. None means every SyncTarget.
                  type: array
                  maxItems: 32
                  items:
                    type: object
                    required: [selector]
                    properties:
                      weight: {type: integer, minimum: 1, maximum: 1000, default: 1, description: "For Split, that of each cluster which the selector matches."}
                      selector:
                        description: Matches the labels of SyncTargets.
                        type: object
                        properties:
                          matchLabels:
                            type: object
                            additionalProperties: &value {type: string, maxLength: 63, pattern: "^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$"}
                          matchExpressions:
                            type: array
                            maxItems: 32
                            items:
                              type: object
                              required: [key, operator]
                              x-kubernetes-validations:
                                - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
                                  message: In and NotIn need values, and the other operators take none
                              properties:
                                key: {type: string, maxLength: 317, pattern: "^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$"}
                                operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                                values: {type: array, items: *value}
                failoverAfter:
                  description: How long a cluster may be silent before others take its work. Absent means for ever.
                  type: string
                  maxLength: 32
                  pattern: ^([0-9]+(\.[0-9]+)?(h|m|s))+$
                  x-kubernetes-validations:
                    - {rule: "duration(self) >= duration('2m')", message: must be at least 2m}
                fence: {type: boolean, description: "An agent that has lost kcp stops what would fail over, before failoverAfter is over."}
            status:
              type: object
              properties:
                clusters:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      placed: {type: integer, description: The number of Namespaces and objects that are placed there.}
                      passedOver: {type: string, description: Why it gets nothing new.}
                waiting: {type: integer, description: The number of Namespaces and objects that have no cluster yet.}
                runs: {type: string}
                passedOver: {type: string}
