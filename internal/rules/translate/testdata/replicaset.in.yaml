apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
  annotations: {kcp-syncer.dev/identity: kubeconfig}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: main, image: example.com/main}
