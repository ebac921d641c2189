spec:
  automountServiceAccountToken: false
  containers:
  - env:
    - name: KUBERNETES_SERVICE_HOST
      value: kcp.example
    - name: CA
      valueFrom:
        configMapKeyRef:
          key: ca.crt
          name: kcp-syncer-ca
    image: app
    name: app
  securityContext:
    runAsUser: 1000
  volumes:
  - name: vault
    projected:
      defaultMode: 256
      sources:
      - secret:
          items:
          - key: token
            mode: 292
            path: jwt
          name: kcp-syncer-token-vault
  - configMap:
      name: kcp-syncer-ca
    name: ca
