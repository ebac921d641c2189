{{- /*
An earlier chart made each workspace's DNS Service, which now belongs to the agent. Helm would delete such a Service, and
running Pods would lose their name server, unless `syncer register --upgrade` has marked it as kept.
*/}}
{{- if .Release.IsUpgrade }}
{{- range (lookup "v1" "Service" .Release.Namespace "").items }}
{{- $isDNS := dig "metadata" "labels" "kcp-syncer.dev/dns" "" . }}
{{- $release := dig "metadata" "annotations" "meta.helm.sh/release-name" "" . }}
{{- $policy := dig "metadata" "annotations" "helm.sh/resource-policy" "" . }}
{{- if and $isDNS (eq $release $.Release.Name) (ne $policy "keep") }}
{{- fail (printf "this upgrade would delete the Service %s, whose address running Pods hold: first run syncer register %s --upgrade --from-kubeconfig KCP --to-kubeconfig CLUSTER --agent-namespace %s" .metadata.name (include "syncer.target" $) $.Release.Namespace) }}
{{- end }}
{{- end }}
{{- end }}
