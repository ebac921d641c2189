spec:
  automountServiceAccountToken: false
  containerConcurrency: 10
  containers:
  - env:
    - name: KUBERNETES_SERVICE_HOST
      value: kcp.example
    - name: API
      value: https://$(KUBERNETES_SERVICE_HOST)
    image: app
    name: app
    volumeMounts:
    - mountPath: /tmp
      name: tmp
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kcp-syncer-identity
      readOnly: true
  ephemeralContainers:
  - env:
    - name: KUBERNETES_SERVICE_HOST
      value: kcp.example
    image: busybox
    name: debug
  imagePullSecrets:
  - name: registry
  initContainers:
  - env:
    - name: KUBERNETES_SERVICE_HOST
      value: kcp.example
    image: app
    name: migrate
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kcp-syncer-identity
      readOnly: true
  volumes:
  - emptyDir: {}
    name: tmp
  - name: kcp-syncer-identity
    secret:
      secretName: kcp-syncer-token-api
