{{/* These templates print the files in manifests/, which `syncer register` prints too. See chart.go. */}}

{{/* Takes a list: the root, a file's name, and the variables. It returns the file with its variables filled in. */}}
{{- define "syncer.read" -}}
{{- $file := index . 1 }}
{{- $variables := index . 2 }}
{{- $pieces := (first .).Files.Get $file | splitList "${" }}
{{- first $pieces }}
{{- range rest $pieces }}
{{- $piece := splitn "}" 2 . }}
{{- if not (hasKey $variables $piece._0) }}
{{- fail (printf "the chart's file %s: the variable %s has no value" $file $piece._0) }}
{{- end }}
{{- get $variables $piece._0 | toJson | trimPrefix `"` | trimSuffix `"` }}{{ $piece._1 }}
{{- end }}
{{- end }}

{{/*
Takes a list: the root, the name of a file in manifests/, the variables, and for a file with a Deployment the values for
its Pods. It prints the file's objects with the user's values applied.
*/}}
{{- define "syncer.print" -}}
{{- $root := first . }}
{{- $text := include "syncer.read" (list $root (print "manifests/" (index . 1)) (index . 2)) }}
{{- range $document := regexSplit `(?m)^---\s*$` $text -1 }}
{{- $object := fromYaml $document }}
{{- with $object.Error }}{{ fail . }}{{ end }}
{{- if ne $object.kind "Namespace" }}
{{- $_ := set $object "metadata" (include "syncer.metadata" (list $root $object.metadata) | fromJson) }}
{{- end }}
{{- if eq $object.kind "Deployment" }}
{{- include "syncer.customize" (list $root $object (last $)) }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}

{{/* Takes a list: the root, and an object's metadata. It returns that as JSON, with the common labels and annotations. */}}
{{- define "syncer.metadata" -}}
{{- $common := dict }}
{{- with (first .).Values.commonLabels }}{{ $_ := set $common "labels" (deepCopy .) }}{{ end }}
{{- with (first .).Values.commonAnnotations }}{{ $_ := set $common "annotations" (deepCopy .) }}{{ end }}
{{- mergeOverwrite $common (last .) | toJson }}
{{- end }}

{{/* Takes a list: the root, a Deployment, and the values for its Pods. It changes the Deployment, and prints nothing. */}}
{{- define "syncer.customize" -}}
{{- $shared := (first .).Values }}
{{- $spec := (index . 1).spec }}
{{- $own := last . }}
{{- $metadata := $spec.template.metadata }}
{{- $pod := $spec.template.spec }}
{{- $container := first $pod.containers }}

{{- with $own.replicas }}{{ $_ := set $spec "replicas" . }}{{ end }}
{{- with $own.podLabels }}{{ $_ := merge $metadata (dict "labels" (deepCopy .)) }}{{ end }}
{{- with $own.podAnnotations }}{{ $_ := mergeOverwrite $metadata (dict "annotations" (deepCopy .)) }}{{ end }}

{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $shared $key }}{{ $_ := set $pod $key . }}{{ end }}
{{- end }}
{{- range $key := list "affinity" "topologySpreadConstraints" }}
{{- with get $own $key }}{{ $_ := set $pod $key . }}{{ end }}
{{- end }}
{{- with $own.podSecurityContext }}{{ $_ := mergeOverwrite $pod.securityContext . }}{{ end }}
{{- with $own.extraVolumes }}{{ $_ := set $pod "volumes" (concat $pod.volumes .) }}{{ end }}

{{- with $shared.imagePullPolicy }}{{ $_ := set $container "imagePullPolicy" . }}{{ end }}
{{- range $key := list "resources" "envFrom" }}
{{- with get $own $key }}{{ $_ := set $container $key . }}{{ end }}
{{- end }}
{{- with $own.securityContext }}{{ $_ := mergeOverwrite $container.securityContext . }}{{ end }}
{{- with $own.env }}{{ $_ := set $container "env" (concat $container.env .) }}{{ end }}
{{- with $own.extraVolumeMounts }}{{ $_ := set $container "volumeMounts" (concat $container.volumeMounts .) }}{{ end }}
{{- end }}
