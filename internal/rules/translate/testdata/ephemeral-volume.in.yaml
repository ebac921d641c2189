apiVersion: apps/v1
kind: Deployment
metadata: {name: cache, namespace: shop, uid: 5d1c0a52}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      containers: [{name: app, image: "cache:1"}]
      volumes:
      - name: scratch
        ephemeral:
          volumeClaimTemplate:
            spec:
              volumeName: meant-for-another
              dataSourceRef: {kind: PersistentVolumeClaim, name: seed, namespace: stock}
