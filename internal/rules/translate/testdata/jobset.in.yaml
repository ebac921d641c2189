apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
spec:
  replicatedJobs:
  - name: driver
    template:
      spec:
        template:
          spec:
            containers:
            - {name: driver, image: example.com/driver}
  - name: worker
    template:
      spec:
        template:
          spec:
            containers:
            - {name: worker, image: example.com/worker}
