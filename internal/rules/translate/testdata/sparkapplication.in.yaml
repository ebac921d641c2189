apiVersion: sparkoperator.k8s.io/v1beta2
kind: SparkApplication
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
spec:
  driver:
    template:
      spec:
        containers:
        - {name: driver, image: example.com/driver}
  executor:
    template:
      spec:
        containers:
        - {name: executor, image: example.com/executor}
