spec:
  automountServiceAccountToken: false
  containers:
  - env:
    - name: KUBERNETES_SERVICE_HOST
      value: kcp.example
    - name: NAMESPACE
      value: shop
    - name: ACCOUNT
      value: web
    - name: UID
      value: 0c6f1c1e-upstream
    - name: NAME
      valueFrom:
        fieldRef:
          fieldPath: metadata.name
    image: app
    name: app
  volumes:
  - name: mixed
    projected:
      defaultMode: 288
      sources:
      - downwardAPI:
          items:
          - fieldRef:
              fieldPath: metadata.annotations['kcp-syncer.dev/upstream-uid']
            path: uid
      - configMap:
          items:
          - key: namespace
            mode: 292
            path: namespace
          name: kcp-syncer-namespace
  - name: only-namespace
    projected:
      sources:
      - configMap:
          items:
          - key: namespace
            path: namespace
          name: kcp-syncer-namespace
  - downwardAPI:
      items:
      - fieldRef:
          fieldPath: metadata.labels
        path: labels
    name: no-namespace
  - name: projected
    projected:
      sources:
      - downwardAPI:
          items:
          - fieldRef:
              fieldPath: metadata.name
            path: name
      - configMap:
          items:
          - key: namespace
            path: namespace
          name: kcp-syncer-namespace
