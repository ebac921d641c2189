# Generated from the Go types in this folder by "make generate". Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: (devel)
  name: clusterreports.kcp-syncer.dev
spec:
  group: kcp-syncer.dev
  names:
    kind: ClusterReport
    listKind: ClusterReportList
    plural: clusterreports
    singular: clusterreport
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels.kcp-syncer\.dev/reporter
      name: Cluster
      type: string
    - jsonPath: .spec.namespace
      name: Namespace
      type: string
    - jsonPath: .spec.resource
      name: Resource
      type: string
    - jsonPath: .spec.name
      name: Object
      type: string
    - jsonPath: .spec.status
      name: Status
      type: string
    - jsonPath: .spec.outcome
      name: Rollout
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterReport is what one cluster has to say of an object that runs in several. Only the agent that writes the object's status,
          or that leads its rollout, reads it.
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
            description: ClusterReportSpec names the object, and has the report.
            properties:
              gone:
                description: Gone says that the object has been deleted, and that
                  nothing of it is left in the cluster. The cluster's finalizer may
                  then come off.
                type: boolean
              message:
                description: Message says what the cluster waits for, or what has
                  failed.
                type: string
              name:
                description: Name is the object's name.
                type: string
              namespace:
                description: Namespace is the object's namespace in the workspace.
                type: string
              outcome:
                description: Outcome is Pending, Passed or Failed in such a report.
                type: string
              resource:
                description: Resource is the object's resource with its group, such
                  as deployments.apps.
                type: string
              revision:
                description: Revision is set in a report on a rollout. It has a digest
                  for each resource of the objects that the cluster has judged.
                type: string
              status:
                description: Status has the counts and the failures from the copy's
                  status, as JSON.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources: {}
