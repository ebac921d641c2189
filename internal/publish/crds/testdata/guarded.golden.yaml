group: apps
names:
  categories:
  - all
  kind: Deployment
  plural: deployments
  shortNames:
  - deploy
  singular: deployment
scope: Namespaced
versions:
- name: v1
  schema:
    openAPIV3Schema:
      properties:
        metadata:
          type: object
        spec:
          properties:
            recursive:
              x-kubernetes-preserve-unknown-fields: true
            replicas:
              default: 1
              format: int32
              type: integer
            selector:
              properties:
                matchLabels:
                  additionalProperties:
                    type: string
                  type: object
              type: object
            strategy:
              default: {}
              properties:
                rollingUpdate:
                  default: {}
                  nullable: true
                  properties:
                    maxSurge:
                      default: 25%
                      x-kubernetes-int-or-string: true
                  type: object
                type:
                  default: RollingUpdate
                  type: string
              type: object
            template:
              properties:
                metadata:
                  properties:
                    fieldsV1:
                      additionalProperties:
                        x-kubernetes-preserve-unknown-fields: true
                      type: object
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                spec:
                  properties:
                    exitCodes:
                      items:
                        type: integer
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
              type: object
          type: object
          x-kubernetes-preserve-unknown-fields: true
        status:
          default: {}
          properties:
            replicas:
              format: int32
              type: integer
          type: object
          x-kubernetes-preserve-unknown-fields: true
      type: object
  served: true
  storage: true
  subresources:
    scale:
      specReplicasPath: .spec.replicas
      statusReplicasPath: .status.replicas
    status: {}
