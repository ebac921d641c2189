{{- with .Values.tls.issuerRef }}
{{- $names := $.Values.tls.names }}
{{- if not $names }}
{{- fail "the certificate needs the gateway's address: set tls.names" }}
{{- end }}
{{- if $.Values.webhooks.enabled }}
{{- $names = append $names (urlParse (include "gateway.webhookURL" $)).hostname }}
{{- end }}
{{- /* Some programs in Pods dial these names. */}}
{{- $dnsNames := list "kubernetes" "kubernetes.default" "kubernetes.default.svc" "kubernetes.default.svc.cluster.local" }}
{{- $addresses := list }}
{{- range uniq $names }}
{{- if regexMatch `^[0-9.]+$|:` . }}
{{- $addresses = append $addresses . }}
{{- else }}
{{- $dnsNames = append $dnsNames . }}
{{- end }}
{{- end -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {{ include "gateway.meta" (list $ dict) }}
spec:
  secretName: {{ quote $.Values.tls.secretName }}
  issuerRef: {{ toJson . }}
  commonName: kubernetes
  dnsNames: {{ toJson $dnsNames }}
  {{- with $addresses }}
  ipAddresses: {{ toJson . }}
  {{- end }}
  usages: [digital signature, key encipherment, server auth]
{{- end }}
