apiVersion: apps/v1
kind: DaemonSet
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d.ttemM5oK6wCPgv2-.I8-w0Iwx2Tso698q.6wb80mQaZ8MTyXYK
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      automountServiceAccountToken: false
      containers:
      - image: example.com/main
        name: main
  updateStrategy:
    type: OnDelete
