apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d.rolqA1tPi7hDS03m.adt1IsJS1vNI-bVX.-DuE4D2NkeFP7B2k
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  leaderWorkerTemplate:
    leaderTemplate:
      spec:
        automountServiceAccountToken: false
        containers:
        - env:
          - name: KUBERNETES_SERVICE_HOST
            value: kcp.example
          image: example.com/leader
          name: leader
          volumeMounts:
          - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
            name: kcp-syncer-identity
            readOnly: true
        volumes:
        - name: kcp-syncer-identity
          secret:
            secretName: kcp-syncer-token-default-198500t3
    workerTemplate:
      spec:
        automountServiceAccountToken: false
        containers:
        - env:
          - name: KUBERNETES_SERVICE_HOST
            value: kcp.example
          image: example.com/worker
          name: worker
          volumeMounts:
          - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
            name: kcp-syncer-identity
            readOnly: true
        volumes:
        - name: kcp-syncer-identity
          secret:
            secretName: kcp-syncer-token-default-198500t3
