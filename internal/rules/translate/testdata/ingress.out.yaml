apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d...izG_deumLLteHOc_
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  defaultBackend:
    service:
      name: web
      port:
        number: 80
  tls:
  - secretName: certificate
