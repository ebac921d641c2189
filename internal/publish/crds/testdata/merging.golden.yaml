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
            replacedSelector:
              properties:
                matchLabels:
                  additionalProperties:
                    type: string
                  type: object
              type: object
              x-kubernetes-map-type: atomic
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
                    finalizers:
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: set
                  type: object
                spec:
                  properties:
                    containers:
                      items:
                        properties:
                          env:
                            items:
                              properties:
                                name:
                                  type: string
                                value:
                                  default: ""
                                  type: string
                              required:
                              - name
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - name
                            - value
                            x-kubernetes-list-type: map
                          limits:
                            additionalProperties:
                              pattern: ^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$
                              x-kubernetes-preserve-unknown-fields: true
                            type: object
                          name:
                            type: string
                          ports:
                            items:
                              properties:
                                containerPort:
                                  type: integer
                                protocol:
                                  default: TCP
                                  type: string
                              required:
                              - containerPort
                              type: object
                            type: array
                            x-kubernetes-list-map-keys:
                            - containerPort
                            - protocol
                            x-kubernetes-list-type: map
                        required:
                        - name
                        type: object
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    exitCodes:
                      items:
                        type: integer
                      type: array
                  type: object
              type: object
          type: object
        status:
          default: {}
          properties:
            conditions:
              items:
                properties:
                  type:
                    type: string
                required:
                - type
                type: object
              type: array
              x-kubernetes-list-map-keys:
              - type
              x-kubernetes-list-type: map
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
