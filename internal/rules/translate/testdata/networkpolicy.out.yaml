apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d...y9u350MogEFWyQGu
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  egress:
  - to:
    - namespaceSelector:
        matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values:
          - billing-1a2b3c4d
        matchLabels:
          kcp-syncer.dev/origin: 1a2b3c4d
  - ports:
    - port: 53
      protocol: UDP
    - port: 53
      protocol: TCP
    to:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: kube-system
      podSelector:
        matchLabels:
          k8s-app: kube-dns
  ingress:
  - from:
    - namespaceSelector:
        matchLabels:
          kcp-syncer.dev/origin: 1a2b3c4d
    - namespaceSelector:
        matchLabels:
          kcp-syncer.dev/origin: 1a2b3c4d
          kubernetes.io/metadata.name: billing-1a2b3c4d
          upstream.kcp-syncer.dev/team-51qft9w0: a
  podSelector: {}
