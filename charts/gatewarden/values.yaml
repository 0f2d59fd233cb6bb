# docs/kubernetes.md explains these, with examples.

image:
  repository: gatewarden
  # The chart's appVersion if empty.
  tag: ''
  # Wins over the tag.
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The devices, as in controllers.yaml.
controllers: {}
# That file's other sections: defaults, tokens, jwt, policy and so on.
config: {}

# The name of a Secret of yours. Each key becomes a variable, for { env: KEY }, and the file /secrets/KEY.
# GATEWARDEN_TOKEN, GATEWARDEN_APPROVER_TOKEN and GATEWARDEN_STATE_KEY work by their names.
existingSecret: ''
# Or its keys and values, for the chart to make that Secret.
secrets: {}

# More than one needs a database.
replicaCount: 1
database:
  # The Secret and key that hold a postgres:// URL. Or set secrets.GATEWARDEN_DATABASE_URL.
  existingSecret: ''
  key: GATEWARDEN_DATABASE_URL

# Holds the store, the state key and the audit log. Not used with a database. The claim outlives the release.
persistence:
  enabled: true
  existingClaim: ''
  # The cluster's default if empty.
  storageClass: ''
  size: 2Gi

# Where people and clients reach the gateway. The address of the Ingress or the route if empty.
publicUrl: ''
# Further names to accept. Those of the Service, the Ingress and the route already are.
allowedHosts: []
# Makes every controller read-only.
readOnly: false
logLevel: info
# file or stdout. If empty: the file where there is a volume to keep it.
audit: ''
extraEnv: []

service:
  type: ClusterIP
  port: 3714
  annotations: {}

ingress:
  enabled: false
  className: ''
  host: ''
  # The Secret with the host's certificate. Required unless publicUrl is set.
  tlsSecret: ''
  annotations: {}

# A Gateway API route, instead of the Ingress or beside it.
httpRoute:
  enabled: false
  host: ''
  # Each names a Gateway and, by sectionName or port, its HTTPS listener.
  parentRefs: []
  # A call may take 45 s, and some gateways give up after 15 by default.
  timeout: 120s
  annotations: {}

metrics:
  # Serves /metrics without a token. Neither the Ingress nor the route leads there.
  public: false
  serviceMonitor:
    enabled: false
    # The key of the Secret that holds Prometheus's token. The chart makes it the read caller "prometheus".
    tokenKey: METRICS_TOKEN
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}

networkPolicy:
  enabled: false
  # Left out, these two admit what the other values need. Given, they are all that is admitted besides DNS.
  # from: [{ podSelector: {} }]
  # egress: [{ to: [{ ipBlock: { cidr: 192.168.1.0/24 } }] }]
  # Rules to add to either.
  extraEgress: []

podDisruptionBudget:
  enabled: false
  maxUnavailable: 1

resources:
  requests: { cpu: 50m, memory: 192Mi }
  limits: { memory: 768Mi }

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  # Otherwise every start would open the state's files to the group.
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

# Neither depends on a device or on the database.
livenessProbe:
  httpGet: { path: /health, port: http }
  periodSeconds: 20
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: { path: /ready, port: http }
  periodSeconds: 5
  timeoutSeconds: 5

# A change that has begun is allowed to end.
terminationGracePeriodSeconds: 120

fullnameOverride: ''
clusterDomain: cluster.local
# On every object, and on the pods.
commonLabels: {}
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
topologySpreadConstraints: []
# Such as a tunnel; see examples/tailscale.yaml. They start before the gateway and stop after it (Kubernetes 1.29).
extraContainers: []
extraVolumes: []
extraVolumeMounts: []
