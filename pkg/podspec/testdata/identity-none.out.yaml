spec:
  automountServiceAccountToken: false
  containers:
  - image: app
    name: app
  - env:
    - name: UID
      valueFrom:
        fieldRef:
          fieldPath: metadata.uid
    image: app
    name: sidecar
