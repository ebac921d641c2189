apiVersion: v1
kind: Service
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d...hxPTtdovTNI9_ueS
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  clusterIP: 10.0.0.7
  clusterIPs:
  - 10.0.0.7
  ports:
  - name: chosen
    nodePort: 30080
    port: 80
  - name: allocated
    port: 81
  type: NodePort
