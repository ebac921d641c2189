{{/* This follows internal/cli/install, and a test compares the two. It takes a list: the config, an origin, and kcp's URL. */}}
{{- define "syncer.corefile" -}}
{{- $config := first . }}
{{- $origin := index . 1 }}
{{- $domain := $config.clusterDomain | default "cluster.local" }}
{{- $suffix := printf `\.(?:svc|pod)\.%s` (regexQuoteMeta $domain) }}
{{- $unchanged := list (print ".+-" $origin $suffix) }}
{{- $host := (urlParse (last .)).hostname | lower | trimSuffix "." | trimSuffix (print "." $domain) }}
{{- if or (hasSuffix ".svc" $host) (eq (splitList "." $host | len) 2) }}
{{- $unchanged = printf "%s.svc.%s" (trimSuffix ".svc" $host) $domain | regexQuoteMeta | append $unchanged }}
{{- end }}
{{- range $config.dnsPassthrough }}
{{- $unchanged = print `.+\.` . $suffix | append $unchanged }}
{{- end -}}
.:53 {
    errors
    health :8080 {
        lameduck 5s
    }
    rewrite stop name regex ^({{ join "|" $unchanged }})\.$ {1}.
    rewrite stop {
        name regex ^(.+\.[^.]{1,54})\.(svc|pod)\.{{ regexQuoteMeta $domain }}\.$ {1}-{{ $origin }}.{2}.{{ $domain }}.
        answer name ^(.+)-{{ $origin }}\.(svc|pod)\.{{ regexQuoteMeta $domain }}\.$ {1}.{2}.{{ $domain }}.
        answer value ^(.+)-{{ $origin }}\.(svc|pod)\.{{ regexQuoteMeta $domain }}\.$ {1}.{2}.{{ $domain }}.
    }
    template ANY ANY in-addr.arpa ip6.arpa {
        rcode NXDOMAIN
    }
    forward . /etc/resolv.conf
}
{{ end }}
