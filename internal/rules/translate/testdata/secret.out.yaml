apiVersion: v1
data:
  namespace: c2hvcA==
kind: Secret
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d...pwRCLJmcfuDaEUqN
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
