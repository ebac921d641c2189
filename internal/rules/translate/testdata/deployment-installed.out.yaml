apiVersion: apps/v1
kind: Deployment
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d.-3gVayfzJUiNkgcb.9bZzPxMqAftKjDYG.ckZNUEJL43DHJbdn
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
    note: kept
  labels:
    app: web
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  selector:
    matchLabels:
      app: web
  strategy:
    type: Recreate
  template:
    metadata:
      labels:
        app: web
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - namespaces:
            - billing-1a2b3c4d
            topologyKey: zone
      automountServiceAccountToken: false
      containers:
      - env:
        - name: KUBERNETES_SERVICE_HOST
          value: kcp.example
        - name: KUBERNETES_SERVICE_PORT
          value: "6443"
        - name: KUBERNETES_SERVICE_PORT_HTTPS
          value: "6443"
        - name: KUBERNETES_PORT
          value: tcp://kcp.example:6443
        - name: KUBERNETES_PORT_443_TCP
          value: tcp://kcp.example:6443
        - name: KUBERNETES_PORT_443_TCP_PROTO
          value: tcp
        - name: KUBERNETES_PORT_443_TCP_PORT
          value: "6443"
        - name: KUBERNETES_PORT_443_TCP_ADDR
          value: kcp.example
        - name: MODE
          value: "0755"
        - name: NS
          value: shop
        image: example.com/main
        name: main
        volumeMounts:
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kcp-syncer-identity
          readOnly: true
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
      futureField:
        big: 9007199254740993
      imagePullSecrets:
      - name: registry
      initContainers:
      - env:
        - name: KUBERNETES_SERVICE_HOST
          value: kcp.example
        - name: KUBERNETES_SERVICE_PORT
          value: "6443"
        - name: KUBERNETES_SERVICE_PORT_HTTPS
          value: "6443"
        - name: KUBERNETES_PORT
          value: tcp://kcp.example:6443
        - name: KUBERNETES_PORT_443_TCP
          value: tcp://kcp.example:6443
        - name: KUBERNETES_PORT_443_TCP_PROTO
          value: tcp
        - name: KUBERNETES_PORT_443_TCP_PORT
          value: "6443"
        - name: KUBERNETES_PORT_443_TCP_ADDR
          value: kcp.example
        image: example.com/init
        name: init
        volumeMounts:
        - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
          name: kcp-syncer-identity
          readOnly: true
      volumes:
      - name: vault
        projected:
          sources:
          - secret:
              items:
              - key: token
                path: token
              name: kcp-syncer-token-builder-3b223sh7
          - configMap:
              name: kcp-syncer-root-ca.crt
      - name: kcp-syncer-identity
        secret:
          secretName: kcp-syncer-token-builder-24xpjb5x
