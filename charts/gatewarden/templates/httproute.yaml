{{- with .Values.httpRoute }}
{{- if .enabled }}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  {{- include "gatewarden.metadata" $ | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs:
    {{- toYaml .parentRefs | nindent 4 }}
  hostnames: [{{ quote .host }}]
  rules:
    - matches:
        {{- range include "gatewarden.paths" $ | splitList " " }}
        - path: { type: PathPrefix, value: {{ . }} }
        {{- end }}
      backendRefs:
        - { name: {{ include "gatewarden.fullname" $ }}, port: {{ $.Values.service.port }} }
      {{- with .timeout }}
      timeouts: { request: {{ quote . }} }
      {{- end }}
{{- end }}
{{- end }}
