# With automounting off, a token that is asked for is still upstream's, and its user can still read it.
spec:
  automountServiceAccountToken: false
  securityContext: {runAsUser: 1000}
  containers:
  - name: app
    image: app
    env:
    - {name: CA, valueFrom: {configMapKeyRef: {name: kube-root-ca.crt, key: ca.crt}}}
  volumes:
  - name: vault
    projected:
      defaultMode: 256
      sources:
      - serviceAccountToken: {audience: vault, path: jwt}
  - {name: ca, configMap: {name: kube-root-ca.crt}}
