apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d.i4gFxudr967O4mU-.jEqUj1w9iMJu5nRU.vSXPMyPBO0IaufIm
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  driver:
    template:
      spec:
        automountServiceAccountToken: false
        containers:
        - env:
          - name: KUBERNETES_SERVICE_HOST
            value: kcp.example
          image: example.com/driver
          name: driver
          volumeMounts:
          - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
            name: kcp-syncer-identity
            readOnly: true
        volumes:
        - name: kcp-syncer-identity
          secret:
            secretName: kcp-syncer-token-default-198500t3
  executor:
    template:
      spec:
        automountServiceAccountToken: false
        containers:
        - env:
          - name: KUBERNETES_SERVICE_HOST
            value: kcp.example
          image: example.com/executor
          name: executor
          volumeMounts:
          - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
            name: kcp-syncer-identity
            readOnly: true
        volumes:
        - name: kcp-syncer-identity
          secret:
            secretName: kcp-syncer-token-default-198500t3
