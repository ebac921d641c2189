apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  annotations:
    kcp-syncer.dev/applied: 1.1a2b3c4d.m9WmvPgCpCeCx4nX.afftrChQ0OAJ9IjX.UYE6amPl-E3DsytZ
    kcp-syncer.dev/upstream-generation: "3"
    kcp-syncer.dev/upstream-uid: 0b9e6c1a
  labels:
    kcp-syncer.dev/origin: 1a2b3c4d
  name: web
  namespace: shop-1a2b3c4d
spec:
  replicatedJobs:
  - name: driver
    template:
      spec:
        template:
          spec:
            automountServiceAccountToken: false
            containers:
            - env:
              - name: KUBERNETES_SERVICE_HOST
                value: kcp.example
              image: example.com/driver
              name: driver
              volumeMounts:
              - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
                name: kcp-syncer-identity
                readOnly: true
            volumes:
            - name: kcp-syncer-identity
              secret:
                secretName: kcp-syncer-token-default-198500t3
  - name: worker
    template:
      spec:
        template:
          spec:
            automountServiceAccountToken: false
            containers:
            - env:
              - name: KUBERNETES_SERVICE_HOST
                value: kcp.example
              image: example.com/worker
              name: worker
              volumeMounts:
              - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
                name: kcp-syncer-identity
                readOnly: true
            volumes:
            - name: kcp-syncer-identity
              secret:
                secretName: kcp-syncer-token-default-198500t3
