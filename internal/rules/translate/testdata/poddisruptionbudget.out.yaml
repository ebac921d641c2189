apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d...Z-pxeIrVvARc0d7e
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  minAvailable: 50%
  selector:
    matchLabels:
      app: web
