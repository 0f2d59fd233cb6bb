{{- with .Values.networkPolicy }}
{{- if .enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "gatewarden.metadata" $ | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "gatewarden.selectorLabels" $ | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with an empty "from" would admit everyone. */}}
  {{- with kindIs "slice" .from | ternary .from (include "gatewarden.neededIngress" $ | fromYamlArray) }}
  ingress:
    - ports:
        - { port: http, protocol: TCP }
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
  egress:
    - ports:
        - { port: 53, protocol: UDP }
        - { port: 53, protocol: TCP }
    {{- $egress := kindIs "slice" .egress | ternary .egress (include "gatewarden.neededEgress" $ | fromYamlArray) }}
    {{- with concat $egress .extraEgress | uniq }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}
{{- end }}
