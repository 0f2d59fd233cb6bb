{{/* Refuses values with which the gateway would not start, or would lose its state. */}}
{{- define "gatewarden.checks" -}}
{{- $hasDatabase := include "gatewarden.hasDatabase" . -}}
{{- $hasVolume := include "gatewarden.hasVolume" . -}}
{{- with .Values -}}

{{- if and .existingSecret .secrets -}}
{{- fail "existingSecret and secrets are both set. Keep one of them." -}}
{{- end -}}

{{- if not .existingSecret -}}
  {{- if not (or .secrets.GATEWARDEN_TOKEN .config.tokens .config.jwt) -}}
  {{- fail "No token, no service. Set existingSecret to a Secret with the key GATEWARDEN_TOKEN, or set secrets.GATEWARDEN_TOKEN, config.tokens or config.jwt. Make a token with: openssl rand -hex 32" -}}
  {{- end -}}
  {{- if and $hasDatabase (not .secrets.GATEWARDEN_STATE_KEY) -}}
  {{- fail "A database needs secrets.GATEWARDEN_STATE_KEY, which every replica shares. Make one with: openssl rand -base64 32" -}}
  {{- end -}}
  {{- if and (include "gatewarden.scrapesWithToken" $) (not (get .secrets .metrics.serviceMonitor.tokenKey)) -}}
  {{- fail (printf "The ServiceMonitor needs a token. Set secrets.%s, or metrics.public." .metrics.serviceMonitor.tokenKey) -}}
  {{- end -}}
{{- end -}}

{{- if and (gt (int .replicaCount) 1) (not $hasDatabase) -}}
{{- fail "Several replicas need a database, to share plans and device locks. Set database.existingSecret or secrets.GATEWARDEN_DATABASE_URL." -}}
{{- end -}}

{{- if not (or $hasDatabase $hasVolume .readOnly) -}}
{{- fail "Without a volume or a database, a restart would lose the journal and the backups. Set persistence.enabled, a database, or readOnly." -}}
{{- end -}}

{{- if and (eq .audit "file") (not $hasVolume) -}}
{{- fail "audit: file needs the volume, which is not used with a database or without persistence.enabled. Use stdout." -}}
{{- end -}}

{{- if and .ingress.enabled (not .ingress.host) -}}
{{- fail "The Ingress needs ingress.host." -}}
{{- end -}}
{{- if and .ingress.enabled (not (or .ingress.tlsSecret .publicUrl)) -}}
{{- fail "Tokens would cross the Ingress in clear. Set ingress.tlsSecret, or publicUrl if TLS ends before it." -}}
{{- end -}}

{{- if .httpRoute.enabled -}}
  {{- if not (and .httpRoute.host .httpRoute.parentRefs) -}}
  {{- fail "The route needs httpRoute.host and httpRoute.parentRefs." -}}
  {{- end -}}
  {{- range .httpRoute.parentRefs -}}
    {{- if not (or .sectionName .port $.Values.publicUrl) -}}
    {{- fail "Tokens could cross a plain listener of the Gateway in clear. Name its HTTPS listener by sectionName, or set publicUrl if TLS ends before it." -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- end -}}
{{- end }}
