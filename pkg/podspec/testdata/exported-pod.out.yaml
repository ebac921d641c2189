spec:
  automountServiceAccountToken: false
  containers:
  - env:
    - name: KUBERNETES_SERVICE_HOST
      value: kcp.example
    image: app
    name: app
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kube-api-access-7xk2p
      readOnly: true
  volumes:
  - name: kube-api-access-7xk2p
    projected:
      defaultMode: 420
      sources:
      - secret:
          items:
          - key: token
            path: token
          name: kcp-syncer-token-api
      - configMap:
          items:
          - key: ca.crt
            path: ca.crt
          name: kcp-syncer-ca
      - configMap:
          items:
          - key: namespace
            path: namespace
          name: kcp-syncer-namespace
