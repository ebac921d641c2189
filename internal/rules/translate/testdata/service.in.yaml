apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
  annotations:
    kcp-syncer.dev/allocated: '{"spec.ports[*].nodePort":[31111]}'
spec:
  type: NodePort
  clusterIP: 10.0.0.7
  clusterIPs: [10.0.0.7]
  ports:
  - {name: chosen, port: 80, nodePort: 30080}
  - {name: allocated, port: 81, nodePort: 31111}
