spec:
  automountServiceAccountToken: false
  containers:
  - env:
    - name: KUBERNETES_SERVICE_HOST
      value: kcp.example
    - name: ACCOUNT
      value: web
    image: app
    name: app
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kcp-syncer-identity
      readOnly: true
  serviceAccountName: s3-reader
  volumes:
  - name: kcp-syncer-identity
    secret:
      secretName: kcp-syncer-token-api
