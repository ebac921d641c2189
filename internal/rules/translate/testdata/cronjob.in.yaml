apiVersion: batch/v1
kind: CronJob
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
  annotations: {kcp-syncer.dev/identity: cluster}
spec:
  schedule: '@daily'
  jobTemplate:
    spec:
      template:
        spec:
          serviceAccountName: cloud
          containers:
          - {name: main, image: example.com/main}
