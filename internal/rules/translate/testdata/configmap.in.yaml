apiVersion: v1
kind: ConfigMap
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
  labels: {kcp-syncer.dev/target: east}
data: {a: 'yes', b: '1e3'}
