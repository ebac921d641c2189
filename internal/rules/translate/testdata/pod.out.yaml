apiVersion: v1
kind: Pod
metadata:
  annotations:
    kcp-syncer.dev/applied: 4.1a2b3c4d.vorQVSg_7Tmv9jZd.7Whqb5HJ9HEUFYTp.vDCo1IjmlukzMm77
    kcp-syncer.dev/shared: '{"spec.affinity":[{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchFields":[{"key":"metadata.name","operator":"In","values":["node-1"]}]}]}}}]}'
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  finalizers:
  - kcp-syncer.dev/east
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchFields:
          - key: metadata.name
            operator: In
            values:
            - node-1
  automountServiceAccountToken: false
  containers:
  - env:
    - name: KUBERNETES_SERVICE_HOST
      value: kcp.example
    - name: UID
      value: 0b9e6c1a
    image: example.com/main
    name: main
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kcp-syncer-identity
      readOnly: true
  priority: 0
  volumes:
  - name: kcp-syncer-identity
    secret:
      secretName: kcp-syncer-token-default-198500t3
