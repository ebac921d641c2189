{{ include "gateway.service" (list . "kcp-syncer-gateway" .Values.service "https") }}
{{- if .Values.webhooks.enabled }}
---
{{ include "gateway.service" (list . "kcp-syncer-webhooks" .Values.webhooks.service "webhooks") }}
{{- end }}
