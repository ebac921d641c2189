apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
spec:
  tasks:
  - name: ps
    template:
      spec:
        containers:
        - {name: ps, image: example.com/ps}
  - name: worker
    template:
      spec:
        containers:
        - {name: worker, image: example.com/worker}
