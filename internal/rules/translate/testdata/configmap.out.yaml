apiVersion: v1
data:
  a: "yes"
  b: "1e3"
kind: ConfigMap
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d...5bL071QiqAEdWI7x
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
    kcp-syncer.dev/target: east
  name: web
  namespace: shop-1a2b3c4d
