spec:
  automountServiceAccountToken: false
  containers:
  - env:
    - name: KUBERNETES_SERVICE_HOST
      value: kcp.example
    image: app
    name: trailing-slash
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount/
      name: own
  - env:
    - name: KUBERNETES_SERVICE_HOST
      value: kcp.example
    image: app
    name: run
    volumeMounts:
    - mountPath: /run/secrets/kubernetes.io/serviceaccount
      name: own
  - env:
    - name: KUBERNETES_SERVICE_HOST
      value: kcp.example
    - name: KUBECONFIG
      value: /var/run/secrets/kubernetes.io/serviceaccount/kubeconfig
    image: app
    name: below
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount/extra
      name: own
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kcp-syncer-identity
      readOnly: true
  - env:
    - name: UPSTREAM
      value: kcp.example
    - name: KUBERNETES_SERVICE_HOST
      value: proxy.example
    - name: KUBECONFIG
      value: /etc/kubeconfig
    image: app
    name: variables
    volumeMounts:
    - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
      name: kcp-syncer-identity
      readOnly: true
  imagePullSecrets:
  - name: own
  volumes:
  - name: own
    secret:
      secretName: own
  - name: kcp-syncer-identity
    secret:
      secretName: kcp-syncer-token-api
