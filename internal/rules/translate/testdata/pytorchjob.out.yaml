apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d.eplZqcToU9dR__T-.G624fG0YeWR60DN9.-IGYcgoDBFbiL9eM
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  pytorchReplicaSpecs:
    Master:
      template:
        spec:
          automountServiceAccountToken: false
          containers:
          - env:
            - name: KUBERNETES_SERVICE_HOST
              value: kcp.example
            image: example.com/master
            name: master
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
