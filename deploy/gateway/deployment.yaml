apiVersion: apps/v1
kind: Deployment
metadata:
  name: kcp-syncer-gateway
  labels: {app.kubernetes.io/name: kcp-syncer-gateway}
spec:
  # Keep --replicas the same: it tells agents how many gateways to reach.
  replicas: 2
  selector: {matchLabels: {app.kubernetes.io/name: kcp-syncer-gateway}}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kcp-syncer-gateway}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/name: kcp-syncer-gateway}}
      containers:
        - name: gateway
          # Set this to the agent's image.
          image: IMAGE
          args:
            - gateway
            - --from-kubeconfig=/etc/kcp-syncer/kcp/kubeconfig
            - --listen=:8443
            - --tls-cert-file=/etc/kcp-syncer/tls/tls.crt
            - --tls-private-key-file=/etc/kcp-syncer/tls/tls.key
            - --replicas=2
            # Set the address at which kcp reaches the Service kcp-syncer-webhooks. The certificate must have that name too.
            - --webhook-listen=:9443
            - --webhook-url=https://kcp-syncer-webhooks.kcp-gateway.svc
          env:
            - name: GOMEMLIMIT
              valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
          ports: [{name: https, containerPort: 8443}, {name: webhooks, containerPort: 9443}]
          livenessProbe: {httpGet: {scheme: HTTPS, path: /kcp-syncer/healthz, port: https}, periodSeconds: 10, timeoutSeconds: 5}
          readinessProbe: {httpGet: {scheme: HTTPS, path: /kcp-syncer/healthz, port: https}, periodSeconds: 10, timeoutSeconds: 5}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: kcp, mountPath: /etc/kcp-syncer/kcp, readOnly: true}
            - {name: tls, mountPath: /etc/kcp-syncer/tls, readOnly: true}
          terminationMessagePolicy: FallbackToLogsOnError
      volumes:
        - {name: kcp, configMap: {name: kcp-syncer-gateway}}
        - {name: tls, secret: {secretName: kcp-syncer-gateway-tls}}
