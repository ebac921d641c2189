# What the user set stays, and $KUBECONFIG goes only where the file is.
injection:
  accountPullSecrets: [registry]
  env:
  - {name: KUBERNETES_SERVICE_HOST, value: kcp.example}
  - {name: KUBECONFIG, value: /var/run/secrets/kubernetes.io/serviceaccount/kubeconfig}
spec:
  imagePullSecrets: [{name: own}]
  containers:
  - name: trailing-slash
    image: app
    volumeMounts: [{name: own, mountPath: /var/run/secrets/kubernetes.io/serviceaccount/}]
  - name: run
    image: app
    volumeMounts: [{name: own, mountPath: /run/secrets/kubernetes.io/serviceaccount}]
  - name: below
    image: app
    volumeMounts: [{name: own, mountPath: /var/run/secrets/kubernetes.io/serviceaccount/extra}]
  - name: variables
    image: app
    env:
    - {name: UPSTREAM, value: $(KUBERNETES_SERVICE_HOST)}
    - {name: KUBERNETES_SERVICE_HOST, value: proxy.example}
    - {name: KUBECONFIG, value: /etc/kubeconfig}
  volumes:
  - {name: own, secret: {secretName: own}}
