apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: {{ .Values.replicas | default 1 }}
  progressDeadlineSeconds: {{ .Values.deadline | default 600 }}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: app
        image: {{ .Values.image }}
        command: [sh, -c, "echo $EDITION; trap exit TERM; sleep infinity & wait"]
        env: [{name: EDITION, value: {{ .Values.edition }}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: {{ .Values.port | default 80 }}}]
