{{/* These templates turn the table in rights.yaml into RBAC rules, as internal/rules/rights does for Go. */}}

{{/* Takes a list: the root, and the cluster's names of one workspace's namespaces. It returns the rules of each scope as JSON. */}}
{{- define "syncer.rules" -}}
{{- $variables := set (include "syncer.needs" (first .) | fromJson) "mappedNamespaces" (last .) }}
{{- $scopes := dict }}
{{- range $scope, $rows := include "syncer.read" (list (first .) "rights.yaml" $variables) | fromYaml }}
{{- $rules := list }}
{{- range $row := $rows }}
{{- if and (dig "when" true $row) (not $row.unless) (dig "names" true $row) }}
{{- range $row.resources }}
{{- $resource := splitn "." 2 . }}
{{- $rule := dict "apiGroups" (list ($resource._1 | default "")) "resources" (list $resource._0) "verbs" $row.verbs }}
{{- with $row.names }}{{ $_ := set $rule "resourceNames" . }}{{ end }}
{{- $rules = append $rules $rule }}
{{- end }}
{{- end }}
{{- end }}
{{- $_ := set $scopes $scope $rules }}
{{- end }}
{{- toJson $scopes }}
{{- end }}

{{/* Returns, as JSON, the variables of rights.yaml that follow from the agent's settings. */}}
{{- define "syncer.needs" -}}
{{- $config := .Values.config }}
{{- $synced := $config.resources | default list }}
{{- range $config.kinds }}
{{- $synced = append $synced .resource }}
{{- end }}
{{- $synced = include "syncer.resolve" $synced | fromJsonArray }}
{{- $mirrored := include "syncer.resolve" $config.mirror | fromJsonArray }}
{{- $shown := list }}
{{- if not $config.namespaces }}
{{- $shown = include "syncer.resolve" $config.show | fromJsonArray }}
{{- end }}

{{- $definitions := list }}
{{- if $config.existingNamespaces }}
{{- range without (concat $synced $mirrored (include "syncer.resolve" $config.serveOnly | fromJsonArray) | uniq) "events" }}
{{- $definitions = append $definitions (contains "." . | ternary . (print . ".core")) }}
{{- end }}
{{- end }}

{{- /* The resource of each of the operator's objects is taken to be the usual plural of its kind. */}}
{{- $kept := list }}
{{- $quota := false }}
{{- range prepend ($config.workspaces | default list) ($config.workspaceDefaults | default dict) }}
{{- $quota = or $quota (not (empty .quota)) }}
{{- range .objects }}
{{- $stem := regexReplaceAll "y$" (regexReplaceAll "s$" (lower .kind) "se") "ie" }}
{{- $kept = append $kept (printf "%ss.%s" $stem (dir .apiVersion) | trimSuffix "..") }}
{{- end }}
{{- end }}

{{- dict
  "name" (include "syncer.variables" . | fromJson).name
  "synced" $synced
  "mirrored" (without $mirrored "events")
  "relaysEvents" (has "events" $mirrored)
  "shown" $shown
  "kept" (uniq $kept)
  "definitions" $definitions
  "quota" $quota
  "gateway" (not (empty $config.gateway))
  "existingNamespaces" (not (empty $config.existingNamespaces))
  "leaderElect" true
  "credentialsDir" true
  | toJson }}
{{- end }}

{{/* Takes a list of resources, and returns each once as PLURAL.GROUP, in a JSON list. */}}
{{- define "syncer.resolve" -}}
{{- $core := list "configmaps" "endpoints" "events" "limitranges" "nodes" "persistentvolumeclaims" "persistentvolumes" "pods" "podtemplates" "replicationcontrollers" "resourcequotas" "secrets" "serviceaccounts" "services" }}
{{- $resolved := list }}
{{- range . }}
{{- if not (or (contains "." .) (has . $core)) }}
{{- fail (printf "the chart cannot look up the resource %q: write it as PLURAL.GROUP, such as deployments.apps" .) }}
{{- end }}
{{- $resolved = append $resolved (regexReplaceAll `^([^.]+)\.v\d+((alpha|beta)\d+)?\.` . "${1}.") }}
{{- end }}
{{- uniq $resolved | toJson }}
{{- end }}
