apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
  annotations: {pv.kubernetes.io/bind-completed: 'yes'}
spec:
  volumeName: pv-1
  resources: {requests: {storage: 1Gi}}
