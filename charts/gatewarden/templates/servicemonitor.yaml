{{- with .Values.metrics.serviceMonitor }}
{{- if .enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "gatewarden.metadataWith" (list $ .labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "gatewarden.selectorLabels" $ | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ quote .interval }}
      {{- if include "gatewarden.scrapesWithToken" $ }}
      authorization:
        type: Bearer
        credentials: { name: {{ include "gatewarden.secretName" $ | quote }}, key: {{ quote .tokenKey }} }
      {{- end }}
{{- end }}
{{- end }}
