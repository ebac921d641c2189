# Every container gets the variables. All but ephemeral ones get the mount. Unknown fields stay.
injection:
  accountPullSecrets: [registry]
spec:
  serviceAccountName: web
  serviceAccount: web
  containerConcurrency: 10
  initContainers:
  - {name: migrate, image: app}
  containers:
  - name: app
    image: app
    env:
    - {name: API, value: "https://$(KUBERNETES_SERVICE_HOST)"}
    volumeMounts:
    - {name: tmp, mountPath: /tmp}
  ephemeralContainers:
  - {name: debug, image: busybox}
  volumes:
  - {name: tmp, emptyDir: {}}
