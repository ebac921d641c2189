apiVersion: v1
kind: Pod
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
spec:
  nodeName: node-1
  priority: 0
  containers:
  - name: main
    image: example.com/main
    env: [{name: UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]
