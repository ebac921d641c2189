apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
spec:
  tls: [{secretName: certificate}]
  defaultBackend: {service: {name: web, port: {number: 80}}}
