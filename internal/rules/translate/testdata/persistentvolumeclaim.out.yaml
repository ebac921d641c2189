apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d...4KoF61Y66d0IYfOC
    kcp-syncer.dev/shared: '{"spec.resources.requests.storage":["1Gi"]}'
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  resources:
    requests:
      storage: 1Gi
  volumeName: pv-1
