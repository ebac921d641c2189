apiVersion: apps/v1
kind: StatefulSet
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d.KBl1ILk4N7GvAgHw.xRuTvx6lpgJEmoL1.wMZUSLcw9RcqxLTB
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: KUBERNETES_SERVICE_HOST
          value: kcp.example
        image: example.com/main
        name: main
        volumeMounts:
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kcp-syncer-identity
          readOnly: true
      volumes:
      - name: kcp-syncer-identity
        secret:
          secretName: kcp-syncer-token-default-198500t3
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      dataSourceRef:
        kind: PersistentVolumeClaim
        name: seed
        namespace: billing-1a2b3c4d
      volumeName: pv-1
