apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
  annotations: {kcp-syncer.dev/identity: none}
spec:
  selector: {matchLabels: {app: web}}
  updateStrategy: {type: OnDelete, rollingUpdate: {maxSurge: 0}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: main, image: example.com/main}
