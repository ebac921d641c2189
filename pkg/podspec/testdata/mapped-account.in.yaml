# The Pod runs as the operator's ServiceAccount, for cloud workload identity, and still talks to upstream.
injection: {clusterAccount: s3-reader}
spec:
  serviceAccountName: web
  containers:
  - name: app
    image: app
    env: [{name: ACCOUNT, valueFrom: {fieldRef: {fieldPath: spec.serviceAccountName}}}]
