apiVersion: v1
kind: Service
metadata:
  name: kcp-syncer-gateway
  labels: {app.kubernetes.io/name: kcp-syncer-gateway}
spec:
  type: ClusterIP
  # Leave session affinity off: an agent dials this one address until it has reached every replica.
  selector: {app.kubernetes.io/name: kcp-syncer-gateway}
  ports: [{name: https, port: 443, targetPort: https}]
---
# Only kcp needs to reach this one.
apiVersion: v1
kind: Service
metadata:
  name: kcp-syncer-webhooks
  labels: {app.kubernetes.io/name: kcp-syncer-gateway}
spec:
  type: ClusterIP
  selector: {app.kubernetes.io/name: kcp-syncer-gateway}
  ports: [{name: https, port: 443, targetPort: webhooks}]
