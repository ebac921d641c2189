apiVersion: v1
kind: ConfigMap
metadata:
  name: kcp-syncer-gateway
  labels: {app.kubernetes.io/name: kcp-syncer-gateway}
data:
  # Set kcp's address. There is no user: the gateway holds no credential.
  kubeconfig: |
    apiVersion: v1
    kind: Config
    clusters:
      - name: kcp
        cluster: {server: "https://kcp.example.com:6443", certificate-authority: ca.crt}
    contexts:
      - name: kcp
        context: {cluster: kcp}
    current-context: kcp
  ca.crt: |
    Replace this line with kcp's CA, in PEM.
