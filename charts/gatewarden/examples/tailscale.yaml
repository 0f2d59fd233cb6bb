# Reaches a tailnet's devices and subnets through Tailscale beside the gateway, without privileges.
# Add TS_AUTHKEY to the Secret: a reusable, ephemeral key, since each pod joins as a node of its own.
existingSecret: gatewarden

extraContainers:
  - name: tailscale
    image: ghcr.io/tailscale/tailscale:stable
    env:
      - { name: TS_AUTHKEY, valueFrom: { secretKeyRef: { name: gatewarden, key: TS_AUTHKEY } } }
      - { name: TS_HOSTNAME, value: gatewarden }
      - { name: TS_USERSPACE, value: 'true' }
      - { name: TS_SOCKS5_SERVER, value: '127.0.0.1:1055' }
      - { name: TS_EXTRA_ARGS, value: --accept-routes }
      # The pod has no service account token, so Tailscale must not look for the cluster's API.
      - { name: KUBERNETES_SERVICE_HOST, value: '' }
      - { name: TS_KUBE_SECRET, value: '' }
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: { drop: [ALL] }
    volumeMounts:
      - { name: tailscale, mountPath: /tmp }
extraVolumes:
  - { name: tailscale, emptyDir: {} }

controllers:
  branch-fw:
    type: opnsense
    url: https://192.168.50.1
    proxy: socks5://127.0.0.1:1055
    # The branch's subnet router.
    tunnel_hosts: [192.168.50.2]
    api_key: { env: BRANCH_FW_KEY }
    api_secret: { env: BRANCH_FW_SECRET }
