# The Pod talks to the cluster, so tokens, CA and downward API stay the cluster's.
injection: {clusterAccount: autoscaler, clusterIdentity: true, accountPullSecrets: [registry]}
spec:
  serviceAccount: ray
  containers:
  - name: app
    image: app
    env: [{name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}]
  volumes:
  - name: access
    projected:
      sources:
      - serviceAccountToken: {path: token}
      - configMap: {name: kube-root-ca.crt}
