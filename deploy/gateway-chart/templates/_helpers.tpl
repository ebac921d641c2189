{{- define "gateway.labels" -}}
{app.kubernetes.io/name: kcp-syncer-gateway}
{{- end }}

{{/* Takes a list: the root, and metadata as a dict. It adds what all objects have. */}}
{{- define "gateway.meta" -}}
{{- $root := first . }}
{{- $common := dict "name" "kcp-syncer-gateway" "namespace" $root.Release.Namespace "labels" $root.Values.commonLabels "annotations" $root.Values.commonAnnotations }}
{{- $meta := mergeOverwrite (deepCopy $common) (dict "labels" (include "gateway.labels" $root | fromYaml)) (deepCopy (last .)) }}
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

{{/* Returns the key of the certificate's Secret that holds the CA, or nothing. */}}
{{- define "gateway.caKey" -}}
{{- .Values.tls.caKey | default (.Values.tls.issuerRef | empty | ternary "" "ca.crt") }}
{{- end }}

{{/* Prints the fields that the gateway's and onboard's Pods share. */}}
{{- define "gateway.pod" -}}
{{- $values := .Values -}}
automountServiceAccountToken: false
securityContext: {{ mergeOverwrite (dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault")) $values.podSecurityContext | toJson }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* Takes the Pods' labels, and returns as JSON the constraints that spread those Pods over nodes. */}}
{{- define "gateway.spread" -}}
{{- list (dict "maxSkew" 1 "topologyKey" "kubernetes.io/hostname" "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" (dict "matchLabels" .)) | toJson }}
{{- end }}

{{/* Prints the fields that the gateway's and onboard's containers share. */}}
{{- define "gateway.container" -}}
image: {{ required "the gateway has no image: set image" .Values.image | quote }}
{{- range $key := list "imagePullPolicy" "envFrom" }}
{{- with get $.Values $key }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
env:
  - name: GOMEMLIMIT
    valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: "1"}}
  {{- range .Values.env }}
  - {{ toJson . }}
  {{- end }}
{{- $security := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
securityContext: {{ mergeOverwrite $security .Values.securityContext | toJson }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
