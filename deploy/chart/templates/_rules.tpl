{{/* The rules follow internal/rules/rights, and a test compares the two. */}}

{{/* Takes a list of resources, and returns each as PLURAL.GROUP, with spaces between them. */}}
{{- define "syncer.resolve" -}}
{{- $core := list "configmaps" "endpoints" "events" "limitranges" "nodes" "persistentvolumeclaims" "persistentvolumes" "pods" "podtemplates" "replicationcontrollers" "resourcequotas" "secrets" "serviceaccounts" "services" }}
{{- $resolved := list }}
{{- range . }}
{{- if not (or (contains "." .) (has . $core)) }}
{{- fail (printf "the chart cannot look up the resource %q: write it as PLURAL.GROUP, such as deployments.apps" .) }}
{{- end }}
{{- $resolved = append $resolved (regexReplaceAll `^([^.]+)\.v\d+((alpha|beta)\d+)?\.` . "${1}.") }}
{{- end }}
{{- uniq $resolved | join " " }}
{{- end }}

{{- define "syncer.synced" -}}
{{- $names := .Values.config.resources | default list }}
{{- range .Values.config.kinds }}
{{- $names = append $names .resource }}
{{- end }}
{{- include "syncer.resolve" $names }}
{{- end }}

{{/* The same for the objects that are kept in each namespace, by the usual plural of their kinds. */}}
{{- define "syncer.kept" -}}
{{- $kept := list }}
{{- range prepend (.Values.config.workspaces | default list) (.Values.config.workspaceDefaults | default dict) }}
{{- range .objects }}
{{- $stem := regexReplaceAll "y$" (regexReplaceAll "s$" (lower .kind) "se") "ie" }}
{{- $kept = append $kept (printf "%ss.%s" $stem (dir .apiVersion) | trimSuffix "..") }}
{{- end }}
{{- end }}
{{- uniq $kept | join " " }}
{{- end }}

{{/* Takes a list: a resource, its verbs with spaces between them, and any names. */}}
{{- define "syncer.rule" -}}
{{- $resource := splitn "." 2 (first .) }}
{{- $rule := dict "apiGroups" (list ($resource._1 | default "")) "resources" (list $resource._0) "verbs" (splitList " " (index . 1)) }}
{{- with slice . 2 }}
{{- $_ := set $rule "resourceNames" . }}
{{- end }}
- {{ toJson $rule }}
{{- end }}

{{- define "syncer.globalRules" -}}
{{- if not .Values.config.namespaces }}
{{- range include "syncer.resolve" (.Values.config.show | default list) | splitList " " | compact }}
{{- include "syncer.rule" (list . "list watch") }}
{{- end }}
{{- end }}
{{- include "syncer.rule" (list "endpointslices.discovery.k8s.io" "list watch" "kubernetes") }}
{{- $crds := list "customresourcedefinitions.apiextensions.k8s.io" "get list watch" }}
{{- if .Values.config.existingNamespaces }}
{{- $others := concat (.Values.config.mirror | default list) (.Values.config.serveOnly | default list) | include "syncer.resolve" }}
{{- range without (print (include "syncer.synced" .) " " $others | splitList " " | compact | uniq) "events" }}
{{- $crds = append $crds (contains "." . | ternary . (print . ".core")) }}
{{- end }}
{{- include "syncer.rule" (list "namespaces" "get" "kube-system") }}
{{- include "syncer.rule" $crds }}
{{- else }}
{{- include "syncer.rule" (list "namespaces" "get list watch create patch delete") }}
{{- include "syncer.rule" $crds }}
{{- include "syncer.rule" (list "nodes" "list watch") }}
{{- include "syncer.rule" (list "priorityclasses.scheduling.k8s.io" "list watch") }}
{{- end }}
{{- end }}

{{- define "syncer.namespacedRules" -}}
{{- $write := "get list watch create patch delete" }}
{{- include "syncer.rule" (list "configmaps" $write) }}
{{- include "syncer.rule" (list "secrets" $write) }}
{{- include "syncer.rule" (list "pods" "get list watch") }}
{{- include "syncer.rule" (list "horizontalpodautoscalers.autoscaling" "get list watch") }}
{{- include "syncer.rule" (list "persistentvolumeclaims" "list patch delete") }}
{{- include "syncer.rule" (list "networkpolicies.networking.k8s.io" $write) }}
{{- include "syncer.rule" (list "services" "get list watch") }}
{{- if .Values.config.gateway }}
{{- include "syncer.rule" (list "pods/log" "get") }}
{{- range list "pods/exec" "pods/attach" "pods/portforward" }}
{{- include "syncer.rule" (list . "get create") }}
{{- end }}
{{- include "syncer.rule" (list "pods/eviction" "create") }}
{{- include "syncer.rule" (list "pods/ephemeralcontainers" "patch") }}
{{- include "syncer.rule" (list "pods/resize" "patch") }}
{{- include "syncer.rule" (list "pods/proxy" "get create update patch delete") }}
{{- include "syncer.rule" (list "pods.metrics.k8s.io" "list") }}
{{- end }}
{{- include "syncer.rule" (list "pods/status" "patch") }}
{{- range include "syncer.synced" . | splitList " " | compact }}
{{- include "syncer.rule" (list . $write) }}
{{- end }}
{{- range include "syncer.resolve" .Values.config.mirror | splitList " " | compact }}
{{- include "syncer.rule" (list . (eq . "events" | ternary "get list watch" "get list watch patch delete")) }}
{{- end }}
{{- range include "syncer.kept" . | splitList " " | compact }}
{{- include "syncer.rule" (list . "list watch create patch") }}
{{- end }}
{{- if not .Values.config.existingNamespaces }}
{{- include "syncer.rule" (list "serviceaccounts" "list watch create patch") }}
{{- end }}
{{- $budgeted := false }}
{{- range prepend (.Values.config.workspaces | default list) (.Values.config.workspaceDefaults | default dict) }}
{{- $budgeted = or $budgeted .quota }}
{{- end }}
{{- if $budgeted }}
{{- include "syncer.rule" (list "resourcequotas" $write) }}
{{- include "syncer.rule" (list "events" "list watch") }}
{{- end }}
{{- end }}
