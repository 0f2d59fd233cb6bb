{{/* Who must be able to connect, given the other values. Where a controller or Prometheus runs is not known here. */}}
{{- define "gatewarden.neededIngress" -}}
{{- with .Values -}}
{{- if or .ingress.enabled .httpRoute.enabled .metrics.serviceMonitor.enabled .metrics.public }}
- namespaceSelector: {}
{{- else }}
- podSelector: {}
{{- end }}
{{- if ne .service.type "ClusterIP" }}
- ipBlock: { cidr: 0.0.0.0/0 }
- ipBlock: { cidr: '::/0' }
{{- end }}
{{- end -}}
{{- end }}

{{/*
A rule for one address, given as (list ADDRESS PORT). A policy knows no names, so a name opens its port to anywhere,
and so does an address that is kept in a Secret.
*/}}
{{- define "gatewarden.egressTo" -}}
{{- $typed := kindIs "string" (first .) | ternary (first .) "" | trim | lower -}}
{{- $scheme := regexFind "^[a-z0-9]+://" $typed -}}
{{- $place := regexReplaceAll "^.*@" (trimPrefix $scheme $typed | splitList "/" | first) "" -}}
{{- $stated := regexMatch "^(\\[.*\\]|[^:]*):[0-9]+$" $place | ternary (regexFind ":[0-9]+$" $place) "" -}}
{{- $host := trimSuffix $stated $place | trimAll "[]" -}}
{{- $port := trimPrefix ":" $stated | default (eq $scheme "http://" | ternary 80 (last .)) -}}
{{- $isIPv4 := regexMatch "^[0-9.]+$" $host -}}
{{- $isAddress := or $isIPv4 (contains ":" $host) -}}
{{- $private := "^(10\\.|127\\.|192\\.168\\.|172\\.(1[6-9]|2[0-9]|3[01])\\.|100\\.(6[4-9]|[7-9][0-9]|1[01][0-9]|12[0-7])\\.|f[cd][0-9a-f]{2}:|::1$)" -}}
{{- if not (or (eq $host "localhost") (and $isAddress (regexMatch $private $host))) }}
- ports: [{ port: {{ int $port }}, protocol: TCP }]
  {{- if $isAddress }}
  to: [{ ipBlock: { cidr: '{{ $host }}/{{ $isIPv4 | ternary 32 128 }}' } }]
  {{- end }}
{{- end }}
{{- end }}

{{/* Only the first hop of an entry, or of its ssh section, is dialled from the pod. */}}
{{- define "gatewarden.egressToDevice" -}}
{{- if .proxy }}
{{- include "gatewarden.egressTo" (list (kindIs "map" .proxy | ternary .proxy (dict "url" .proxy)).url 1080) }}
{{- else if .jump }}
{{- include "gatewarden.egressTo" (list .jump.host (.jump.port | default 22)) }}
{{- else if .host }}
{{- include "gatewarden.egressTo" (list .host (.port | default 22)) }}
{{- else }}
{{- include "gatewarden.egressTo" (list .url 443) }}
{{- end }}
{{- end }}

{{/* Where the gateway must be able to connect, given the other values. It may hold a rule twice. */}}
{{- define "gatewarden.neededEgress" -}}
- to:
    {{- range list "10.0.0.0/8" "172.16.0.0/12" "192.168.0.0/16" "100.64.0.0/10" "fc00::/7" }}
    - ipBlock: { cidr: {{ quote . }} }
    {{- end }}
{{- $config := .Values.config }}
{{- range .Values.controllers }}
{{- $entry := deepCopy (get ($config.defaults | default dict) .type | default dict) }}
{{- range $key, $value := . }}{{ $_ := set $entry $key $value }}{{ end }}
{{- include "gatewarden.egressToDevice" $entry }}
{{- $hops := pick $entry "proxy" "jump" }}
{{- $host := regexReplaceAll "^(?:[A-Za-z]+://)?(\\[.*\\]|[^:/]*).*$" (toString $entry.url) "${1}" }}
{{- with $entry.ssh }}
{{- $ssh := merge (dict "host" $host) $hops }}
{{- range $key, $value := . }}{{ $_ := set $ssh $key $value }}{{ end }}
{{- include "gatewarden.egressToDevice" $ssh }}
{{- end }}
{{- with $entry.access }}
{{- include "gatewarden.egressToDevice" (merge (dict "url" (.url | default (printf "%s:12445" $host))) $hops) }}
{{- end }}
{{- end }}
{{- range $config.webhooks }}{{ include "gatewarden.egressTo" (list .url 443) }}{{ end }}
{{- with $config.jwt }}
{{- range compact (list .issuer .jwks_url) }}{{ include "gatewarden.egressTo" (list . 443) }}{{ end }}
{{- end }}
{{- if and $config.oauth (ne (kindIs "map" $config.oauth | ternary $config.oauth dict | dig "client_documents" true) false) }}{{ include "gatewarden.egressTo" (list "" 443) }}{{ end }}
{{- if include "gatewarden.hasDatabase" . }}
{{- include "gatewarden.egressTo" (list .Values.secrets.GATEWARDEN_DATABASE_URL 5432) }}
{{- end }}
{{- if .Values.extraContainers }}
{{- /* What tunnels use: a coordinator and relays over HTTPS, and peers on any UDP port. */}}
{{- include "gatewarden.egressTo" (list "" 443) }}
- ports: [{ protocol: UDP }]
{{- end }}
{{- end }}
