# As exported from another cluster, whose selector this one would refuse.
apiVersion: batch/v1
kind: Job
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
spec:
  ttlSecondsAfterFinished: 60
  selector: {matchLabels: {controller-uid: old}}
  template:
    metadata: {labels: {app: web, controller-uid: old, job-name: web}}
    spec:
      restartPolicy: Never
      containers:
      - {name: main, image: example.com/main}
