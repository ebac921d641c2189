apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
spec:
  selector: {matchLabels: {app: web}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {volumeName: pv-1, dataSourceRef: {kind: PersistentVolumeClaim, name: seed, namespace: billing}}
    status: {phase: Pending}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: main, image: example.com/main}
