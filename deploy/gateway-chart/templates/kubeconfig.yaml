apiVersion: v1
kind: ConfigMap
metadata: {{ include "gateway.meta" (list . dict) }}
data:
  # There is no user: the gateway holds no credential.
  kubeconfig: |
    apiVersion: v1
    kind: Config
    clusters:
      - name: kcp
        cluster:
          server: {{ required "the gateway has no kcp: set kcp.server" .Values.kcp.server | quote }}
          {{- with .Values.kcp.ca }}
          certificate-authority-data: {{ b64enc . | quote }}
          {{- end }}
    contexts:
      - name: kcp
        context: {cluster: kcp}
    current-context: kcp
