apiVersion: apps/v1
kind: StatefulSet
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d.KBl1ILk4N7GvAgHw.QNweG3iyOIXlf0Se.mivyZHbnffn47PgQ
    kcp-syncer.dev/hosts-file: "true"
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
  serviceName: web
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
        - mountPath: /etc/hosts
          name: kcp-syncer-hosts
          subPath: hosts
      dnsConfig:
        nameservers:
        - 10.96.0.53
        options:
        - name: ndots
          value: "5"
        searches:
        - shop.svc.k8s
        - svc.k8s
        - k8s
      dnsPolicy: None
      initContainers:
      - args:
        - hosts
        - 1a2b3c4d
        - /hosts/hosts
        image: syncer:1
        imagePullPolicy: IfNotPresent
        name: kcp-syncer-hosts
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: /hosts
          name: kcp-syncer-hosts
      volumes:
      - name: kcp-syncer-identity
        secret:
          secretName: kcp-syncer-token-default-198500t3
      - emptyDir:
          medium: Memory
        name: kcp-syncer-hosts
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      dataSourceRef:
        kind: PersistentVolumeClaim
        name: seed
        namespace: billing-1a2b3c4d
      volumeName: pv-1
