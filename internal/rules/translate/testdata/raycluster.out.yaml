apiVersion: ray.io/v1
kind: RayCluster
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d.XGTVo0WILMkE8VUN.L3PgDLopb76pZFpy.SASbFIWwapWlB5zC
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  headGroupSpec:
    template:
      spec:
        automountServiceAccountToken: false
        containers:
        - env:
          - name: KUBERNETES_SERVICE_HOST
            value: kcp.example
          image: example.com/head
          name: head
          volumeMounts:
          - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
            name: kcp-syncer-identity
            readOnly: true
        volumes:
        - name: kcp-syncer-identity
          secret:
            secretName: kcp-syncer-token-default-198500t3
  workerGroupSpecs:
  - groupName: cpu
    template:
      spec:
        automountServiceAccountToken: false
        containers:
        - env:
          - name: KUBERNETES_SERVICE_HOST
            value: kcp.example
          image: example.com/cpu
          name: cpu
          volumeMounts:
          - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
            name: kcp-syncer-identity
            readOnly: true
        volumes:
        - name: kcp-syncer-identity
          secret:
            secretName: kcp-syncer-token-default-198500t3
  - groupName: gpu
    template:
      spec:
        automountServiceAccountToken: false
        containers:
        - env:
          - name: KUBERNETES_SERVICE_HOST
            value: kcp.example
          image: example.com/gpu
          name: gpu
