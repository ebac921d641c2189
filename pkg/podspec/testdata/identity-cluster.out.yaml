spec:
  containers:
  - env:
    - name: NAMESPACE
      valueFrom:
        fieldRef:
          fieldPath: metadata.namespace
    image: app
    name: app
  imagePullSecrets:
  - name: registry
  serviceAccountName: autoscaler
  volumes:
  - name: access
    projected:
      sources:
      - serviceAccountToken:
          path: token
      - configMap:
          name: kube-root-ca.crt
