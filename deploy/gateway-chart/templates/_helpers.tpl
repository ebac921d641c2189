{{- define "gateway.labels" -}}
{app.kubernetes.io/name: kcp-syncer-gateway}
{{- end }}

{{/* Takes a list: the root, and metadata as a dict. It adds what all objects have. */}}
{{- define "gateway.meta" -}}
{{- $root := first . }}
{{- $common := dict "name" "kcp-syncer-gateway" "namespace" $root.Release.Namespace "labels" $root.Values.commonLabels "annotations" $root.Values.commonAnnotations }}
{{- $meta := mergeOverwrite (deepCopy $common) (deepCopy (last .)) (dict "labels" (include "gateway.labels" $root | fromYaml)) }}
{{- $meta.annotations | empty | ternary (omit $meta "annotations") $meta | toJson }}
{{- end }}

{{/* Takes a list: the root, a name, the Service's values, and the name of the Pods' port. */}}
{{- define "gateway.service" -}}
{{- $values := index . 2 -}}
apiVersion: v1
kind: Service
metadata: {{ include "gateway.meta" (list (first .) (dict "name" (index . 1) "annotations" $values.annotations)) }}
spec:
  type: {{ $values.type }}
  selector: {{ include "gateway.labels" . }}
  ports: [{name: https, port: {{ $values.port }}, targetPort: {{ last . }}}]
  {{- with $values.spec }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "gateway.webhookURL" -}}
{{- $port := int .Values.webhooks.service.port }}
{{- .Values.webhooks.url | default (printf "https://kcp-syncer-webhooks.%s.svc%s" .Release.Namespace (eq $port 443 | ternary "" (printf ":%d" $port))) }}
{{- end }}
