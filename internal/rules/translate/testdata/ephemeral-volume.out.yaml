apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    kcp-syncer.dev/applied: 4.1a2b3c4d.s0iwb-3l5bRv4LSQ.J6nx4e1TE5HBfZLG.UNhti_YbnJb3QDpx
    kcp-syncer.dev/upstream-uid: 5d1c0a52
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: cache
  namespace: shop-1a2b3c4d
spec:
  template:
    spec:
      automountServiceAccountToken: false
      containers:
      - env:
        - name: KUBERNETES_SERVICE_HOST
          value: kcp.example
        image: cache:1
        name: app
      volumes:
      - ephemeral:
          volumeClaimTemplate:
            spec:
              dataSourceRef:
                kind: PersistentVolumeClaim
                name: seed
                namespace: stock-1a2b3c4d
              volumeName: meant-for-another
        name: scratch
