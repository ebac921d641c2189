# A cut-down apps/v1, with one field for each rule of the conversion.
components:
  schemas:
    io.k8s.api.apps.v1.Deployment:
      type: object
      description: Descriptions are left out.
      x-kubernetes-group-version-kind: [{group: apps, version: v1, kind: Deployment}]
      properties:
        metadata: {allOf: [{$ref: "#/components/schemas/io.k8s.meta.v1.ObjectMeta"}], default: {}}
        spec: {allOf: [{$ref: "#/components/schemas/io.k8s.api.apps.v1.DeploymentSpec"}], default: {}}
        status:
          type: object
          properties:
            replicas: {type: integer, format: int32, default: 0}
            conditions:
              type: array
              items: {type: object, required: [type], properties: {type: {type: string, default: ""}}}
              x-kubernetes-patch-merge-key: type
              x-kubernetes-patch-strategy: merge
            addresses:
              type: array
              items: {type: object, required: [type], properties: {type: {type: string}}}
              x-kubernetes-patch-merge-key: type
              x-kubernetes-patch-strategy: merge
    io.k8s.api.apps.v1.DeploymentSpec:
      type: object
      required: [selector, template]
      properties:
        replicas: {type: integer, format: int32}
        selector: {allOf: [{$ref: "#/components/schemas/io.k8s.meta.v1.LabelSelector"}]}
        replacedSelector:
          allOf: [{$ref: "#/components/schemas/io.k8s.meta.v1.LabelSelector"}]
          x-kubernetes-patch-strategy: replace
        strategy:
          type: object
          properties:
            type: {type: string, enum: [Recreate, RollingUpdate]}
            rollingUpdate:
              type: object
              properties:
                maxSurge: {allOf: [{$ref: "#/components/schemas/io.k8s.intstr.IntOrString"}]}
        template:
          type: object
          properties:
            metadata: {allOf: [{$ref: "#/components/schemas/io.k8s.meta.v1.ObjectMeta"}]}
            spec:
              type: object
              properties:
                containers:
                  type: array
                  items: {allOf: [{$ref: "#/components/schemas/io.k8s.api.core.v1.Container"}]}
                  x-kubernetes-list-map-keys: [name]
                  x-kubernetes-patch-merge-key: name
                  x-kubernetes-patch-strategy: merge
                exitCodes: {type: array, items: {type: integer}, x-kubernetes-list-type: set}
        recursive: {$ref: "#/components/schemas/io.k8s.api.apps.v1.DeploymentSpec"}
    io.k8s.api.core.v1.Container:
      type: object
      required: [name]
      properties:
        name: {type: string, default: ""}
        limits: {type: object, additionalProperties: {$ref: "#/components/schemas/io.k8s.api.resource.Quantity"}}
        env:
          type: array
          items: {allOf: [{$ref: "#/components/schemas/io.k8s.api.core.v1.EnvVar"}]}
          x-kubernetes-list-map-keys: [name]
          x-kubernetes-patch-merge-key: name
          x-kubernetes-patch-strategy: merge
        ports:
          type: array
          items:
            type: object
            required: [containerPort]
            properties:
              containerPort: {type: integer, default: 0}
              protocol: {type: string, default: TCP}
          x-kubernetes-list-map-keys: [protocol, containerPort]
          x-kubernetes-patch-merge-key: containerPort
          x-kubernetes-patch-strategy: merge
    io.k8s.api.core.v1.EnvVar:
      type: object
      required: [name]
      properties:
        name: {type: string, default: ""}
        value: {type: string}
    io.k8s.meta.v1.LabelSelector:
      type: object
      x-kubernetes-map-type: atomic
      properties:
        matchLabels: {type: object, additionalProperties: {type: string, default: ""}}
    io.k8s.meta.v1.ObjectMeta:
      type: object
      properties:
        finalizers: {type: array, items: {type: string}, x-kubernetes-patch-strategy: merge}
        fieldsV1: {type: object, additionalProperties: true}
    io.k8s.api.resource.Quantity: {oneOf: [{type: string}, {type: number}]}
    io.k8s.intstr.IntOrString: {format: int-or-string, oneOf: [{type: integer}, {type: string}]}
