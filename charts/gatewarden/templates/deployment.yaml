{{- include "gatewarden.checks" . -}}
{{- $name := include "gatewarden.fullname" . -}}
{{- $secret := include "gatewarden.secretName" . -}}
{{- $hasVolume := include "gatewarden.hasVolume" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "gatewarden.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  strategy:
    {{- if $hasVolume }}
    # Only one pod can hold the volume.
    type: Recreate
    {{- else }}
    type: RollingUpdate
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
    {{- end }}
  selector:
    matchLabels:
      {{- include "gatewarden.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "gatewarden.labelsWith" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/secrets.yaml") . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      # They would set GATEWARDEN_PORT to a tcp:// address.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $key }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      {{- with .Values.extraContainers }}
      # As sidecars, so that a tunnel outlives a change that is allowed to end.
      initContainers:
        {{- range . }}
        {{- list (merge (dict "restartPolicy" "Always") .) | toYaml | nindent 8 }}
        {{- end }}
      {{- end }}
      containers:
        - name: gatewarden
          image: {{ include "gatewarden.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          ports:
            - { name: http, containerPort: 3714 }
          {{- with $secret }}
          envFrom:
            - secretRef: { name: {{ quote . }} }
          {{- end }}
          env:
            - { name: GATEWARDEN_CONFIG, value: /etc/gatewarden/controllers.yaml }
            - { name: GATEWARDEN_STATE_DIR, value: /data/state }
            - { name: GATEWARDEN_ALLOWED_HOSTS, value: {{ include "gatewarden.allowedHosts" . | quote }} }
            - { name: GATEWARDEN_READ_ONLY, value: {{ quote .Values.readOnly }} }
            - { name: GATEWARDEN_METRICS_PUBLIC, value: {{ quote .Values.metrics.public }} }
            - { name: GATEWARDEN_LOG_LEVEL, value: {{ quote .Values.logLevel }} }
            {{- with include "gatewarden.publicUrl" . }}
            - { name: GATEWARDEN_PUBLIC_URL, value: {{ quote . }} }
            {{- end }}
            {{- if or (eq .Values.audit "stdout") (not $hasVolume) }}
            - { name: GATEWARDEN_AUDIT, value: stdout }
            {{- end }}
            {{- with .Values.database.existingSecret }}
            - name: GATEWARDEN_DATABASE_URL
              valueFrom:
                secretKeyRef: { name: {{ quote . }}, key: {{ quote $.Values.database.key }} }
            {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- range $key := list "livenessProbe" "readinessProbe" "resources" "securityContext" }}
          {{- with get $.Values $key }}
          {{ $key }}:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
          {{- if not $hasVolume }}
          lifecycle:
            # Serves on until the Service has stopped sending calls here.
            preStop: { exec: { command: [sleep, '5'] } }
          {{- end }}
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: config, mountPath: /etc/gatewarden, readOnly: true }
            {{- if $secret }}
            - { name: secrets, mountPath: /secrets, readOnly: true }
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: data
          {{- if $hasVolume }}
          persistentVolumeClaim: { claimName: {{ .Values.persistence.existingClaim | default $name | quote }} }
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: config
          secret: { secretName: {{ $name }}-config }
        {{- with $secret }}
        - name: secrets
          secret: { secretName: {{ quote . }} }
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
