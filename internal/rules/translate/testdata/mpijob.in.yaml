apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
spec:
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          containers:
          - {name: launcher, image: example.com/launcher}
    Worker:
      template:
        spec:
          containers:
          - {name: worker, image: example.com/worker}
