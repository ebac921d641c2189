apiVersion: v1
kind: Secret
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
  annotations: {kubernetes.io/service-account.name: builder}
type: kubernetes.io/service-account-token
data: {namespace: c2hvcA==}
