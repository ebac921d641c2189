# As exported, with bookkeeping, a ServiceAccount and a projected token.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  uid: 0b9e6c1a
  generation: 3
  resourceVersion: "7"
  finalizers: [example.com/hold]
  ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: owner, uid: "1"}]
  labels: {app: web, kcp-syncer.dev/target: east}
  annotations:
    note: kept
    kcp.io/cluster: root
    deployment.kubernetes.io/revision: "2"
    kubectl.kubernetes.io/last-applied-configuration: "{}"
spec:
  selector: {matchLabels: {app: web}}
  strategy: {type: Recreate, rollingUpdate: {maxSurge: 25%}}
  template:
    metadata: {labels: {app: web}}
    spec:
      serviceAccountName: builder
      futureField: {big: 9007199254740993}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: zone, namespaces: [billing]}
      initContainers:
      - {name: init, image: example.com/init}
      containers:
      - name: main
        image: example.com/main
        env:
        - {name: MODE, value: "0755"}
        - {name: NS, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
      volumes:
      - name: vault
        projected:
          sources:
          - serviceAccountToken: {audience: vault, path: token}
          - configMap: {name: kube-root-ca.crt}
status: {replicas: 1}
