{{- with (.Values.home | default dict).kubeconfig }}
{{- $variables := set (include "syncer.variables" $ | fromJson) "kubeconfigBase64" (b64enc .) }}
{{- include "syncer.print" (list $ "home-credential.yaml" $variables) }}
{{- end }}
