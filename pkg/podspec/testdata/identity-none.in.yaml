# No credential of either side. A template has no upstream UID, so the cluster's shows.
injection: {mount: false, env: []}
spec:
  serviceAccountName: web
  automountServiceAccountToken: true
  containers:
  - {name: app, image: app}
  - name: sidecar
    image: app
    env: [{name: UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}]
