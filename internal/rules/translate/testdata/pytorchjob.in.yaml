apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
spec:
  pytorchReplicaSpecs:
    Master:
      template:
        spec:
          containers:
          - {name: master, image: example.com/master}
    Worker:
      template:
        spec:
          containers:
          - {name: worker, image: example.com/worker}
