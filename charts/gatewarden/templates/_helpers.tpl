{{- define "gatewarden.fullname" -}}
{{- $usual := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- .Values.fullnameOverride | default $usual | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "gatewarden.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Given (list ROOT LABELS), for an object with labels of its own. Nothing replaces those that selectors use. */}}
{{- define "gatewarden.labelsWith" -}}
{{- $root := first . -}}
{{- $chart := printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_" -}}
{{- $usual := dict "app.kubernetes.io/version" $root.Chart.AppVersion "app.kubernetes.io/managed-by" $root.Release.Service "helm.sh/chart" $chart -}}
{{- merge (include "gatewarden.selectorLabels" $root | fromYaml) (last .) $usual $root.Values.commonLabels | toYaml -}}
{{- end }}

{{- define "gatewarden.labels" -}}
{{ include "gatewarden.labelsWith" (list . dict) }}
{{- end }}

{{- define "gatewarden.metadataWith" -}}
name: {{ include "gatewarden.fullname" (first .) }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "gatewarden.labelsWith" . | nindent 2 }}
{{- end }}

{{- define "gatewarden.metadata" -}}
{{ include "gatewarden.metadataWith" (list . dict) }}
{{- end }}

{{/* The prefixes that an Ingress or a route leads to the gateway, separated by spaces. */}}
{{- define "gatewarden.paths" -}}
/mcp /console
{{- if or .Values.config.jwt .Values.config.oauth }} /.well-known/oauth-protected-resource{{ end }}
{{- if .Values.config.oauth }} /oauth /.well-known/oauth-authorization-server /.well-known/openid-configuration{{ end }}
{{- end }}

{{- define "gatewarden.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* Empty when there is none. */}}
{{- define "gatewarden.secretName" -}}
{{- if .Values.secrets }}{{ include "gatewarden.fullname" . }}-secrets{{ else }}{{ .Values.existingSecret }}{{ end -}}
{{- end }}

{{/* These three give "true" or nothing. */}}
{{- define "gatewarden.hasDatabase" -}}
{{- if or .Values.database.existingSecret .Values.secrets.GATEWARDEN_DATABASE_URL }}true{{ end -}}
{{- end }}

{{- define "gatewarden.hasVolume" -}}
{{- if and .Values.persistence.enabled (not (include "gatewarden.hasDatabase" .)) }}true{{ end -}}
{{- end }}

{{- define "gatewarden.scrapesWithToken" -}}
{{- if and .Values.metrics.serviceMonitor.enabled (not .Values.metrics.public) }}true{{ end -}}
{{- end }}

{{- define "gatewarden.publicUrl" -}}
{{- if .Values.publicUrl }}{{ .Values.publicUrl | trimSuffix "/" | trimSuffix "/mcp" }}
{{- else if .Values.ingress.enabled }}https://{{ .Values.ingress.host }}
{{- else if .Values.httpRoute.enabled }}https://{{ .Values.httpRoute.host }}
{{- end -}}
{{- end }}

{{- define "gatewarden.allowedHosts" -}}
{{- $service := printf "%s.%s" (include "gatewarden.fullname" .) .Release.Namespace -}}
{{- $ingress := .Values.ingress.enabled | ternary .Values.ingress.host "" -}}
{{- $route := .Values.httpRoute.enabled | ternary .Values.httpRoute.host "" -}}
{{- $own := list $service (printf "%s.svc.%s" $service .Values.clusterDomain) $ingress $route -}}
{{- concat $own .Values.allowedHosts | compact | join "," -}}
{{- end }}

{{- define "gatewarden.config" -}}
{{- $config := merge (dict "controllers" .Values.controllers) (deepCopy .Values.config) -}}
{{- if include "gatewarden.scrapesWithToken" . -}}
{{- $token := dict "file" (printf "/secrets/%s" .Values.metrics.serviceMonitor.tokenKey) -}}
{{- $config = merge $config (dict "tokens" (dict "prometheus" (dict "token" $token "role" "read"))) -}}
{{- end -}}
{{- toYaml $config -}}
{{- end }}
