apiVersion: batch/v1
kind: CronJob
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d.MMMZi1ozcs3kAp8p.3m60phaH_4URH6pN.HTZ8lwyULVL1lvzI
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
          - image: example.com/main
            name: main
          serviceAccountName: mapped
  schedule: '@daily'
