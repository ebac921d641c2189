apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
spec:
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers:
          - {name: head, image: example.com/head}
    workerGroupSpecs:
    - groupName: cpu
      template:
        spec:
          containers:
          - {name: cpu, image: example.com/cpu}
    - groupName: gpu
      template:
        spec:
          automountServiceAccountToken: false
          containers:
          - {name: gpu, image: example.com/gpu}
  submitterPodTemplate:
    spec:
      containers:
      - {name: submitter, image: example.com/submitter}
