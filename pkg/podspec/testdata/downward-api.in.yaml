# A bare Pod sees upstream's namespace, ServiceAccount and UID.
injection:
  uid: 0c6f1c1e-upstream
  uidAnnotation: kcp-syncer.dev/upstream-uid
spec:
  serviceAccount: web
  automountServiceAccountToken: false
  containers:
  - name: app
    image: app
    env:
    - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
    - {name: ACCOUNT, valueFrom: {fieldRef: {fieldPath: spec.serviceAccountName}}}
    - {name: UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
    - {name: NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
  volumes:
  - name: mixed
    downwardAPI:
      defaultMode: 288
      items:
      - {path: namespace, mode: 292, fieldRef: {fieldPath: metadata.namespace}}
      - {path: uid, fieldRef: {fieldPath: metadata.uid}}
  - name: only-namespace
    downwardAPI:
      items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]
  - name: no-namespace
    downwardAPI:
      items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]
  - name: projected
    projected:
      sources:
      - downwardAPI:
          items:
          - {path: namespace, fieldRef: {fieldPath: metadata.namespace}}
          - {path: name, fieldRef: {fieldPath: metadata.name}}
