apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d.5PQWhWwERAwUeET5.zj6_RTdv4KuEnAfw.VCnHLVJH4ynW5r-L
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          automountServiceAccountToken: false
          containers:
          - env:
            - name: KUBERNETES_SERVICE_HOST
              value: kcp.example
            image: example.com/launcher
            name: launcher
            volumeMounts:
            - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
              name: kcp-syncer-identity
              readOnly: true
          volumes:
          - name: kcp-syncer-identity
            secret:
              secretName: kcp-syncer-token-default-198500t3
    Worker:
      template:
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
