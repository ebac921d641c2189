apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
spec:
  leaderWorkerTemplate:
    leaderTemplate:
      spec:
        containers:
        - {name: leader, image: example.com/leader}
    workerTemplate:
      spec:
        containers:
        - {name: worker, image: example.com/worker}
