# Schemas for Kubernetes types that our API uses, and on which we cannot put markers.

k8s.io/apimachinery/pkg/api/resource:
  # An agent joins its schema with the one that the workspace has. Joining the usual "integer or string" with the string
  # of earlier releases would leave the field without a type.
  Quantity: {type: string}

k8s.io/apimachinery/pkg/runtime:
  # This is the patch of an override. With these fields declared, kcp itself refuses what no override may change.
  RawExtension:
    type: object
    x-kubernetes-preserve-unknown-fields: true
    properties:
      metadata:
        description: The labels and annotations to change.
        type: object
        x-kubernetes-preserve-unknown-fields: true
        properties:
          name: &name
            description: An override cannot change this.
            type: string
            x-kubernetes-validations: [{rule: "false", message: "an override cannot change a name: pick the object with target"}]
          namespace: *name
      spec:
        description: The fields of the spec to change.
        type: object
        x-kubernetes-preserve-unknown-fields: true
        properties:
          selector:
            description: An override cannot change this.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations: [{rule: "false", message: an override cannot change a selector}]

k8s.io/apimachinery/pkg/apis/meta/v1:
  # The usual schema limits the length of a message, so one long error would get a whole heartbeat refused.
  Condition:
    type: object
    required: [type, status]
    properties:
      type: {type: string, description: The name of the condition.}
      status: {type: string, description: "True, False or Unknown."}
      reason: {type: string, description: The cause of the status in one word.}
      message: {type: string, description: "The cause of the status in sentences, with the remedy if there is one."}
      observedGeneration: {type: integer, format: int64, description: The generation of the object that the condition describes.}
      lastTransitionTime: {type: string, format: date-time, description: When the status last changed.}

  # The usual schema accepts any key, value and operator, and a malformed selector would silently match nothing.
  LabelSelector:
    type: object
    properties:
      matchLabels:
        description: The labels that must be present, with these values.
        type: object
        additionalProperties: &value {type: string, maxLength: 63, pattern: "^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$"}
      matchExpressions:
        description: Further requirements, all of which must be met.
        type: array
        maxItems: 32
        items:
          type: object
          required: [key, operator]
          x-kubernetes-validations:
            - rule: "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)"
              message: In and NotIn need values, and the other operators take none
          properties:
            key:
              description: The key of a label.
              type: string
              maxLength: 317
              pattern: "^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$"
            operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist], description: How the label is compared with the values.}
            values: {type: array, items: *value, description: The values for In and NotIn. The other operators take none.}
