# Copied from monitoring/ by "npm run docs".
groups:
  - name: gatewarden
    rules:
      - alert: GatewardenDown
        # Every gateway exports this series from its start.
        expr: absent(gatewarden_config_last_reload_successful)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No gateway is being scraped, so expiring changes may not be undone.

      - alert: GatewardenChangeNeedsAttention
        expr: max by (job) (gatewarden_changes_needing_attention) > 0
        labels: { severity: critical }
        annotations:
          summary: A change left a device in doubt, or failed to expire. See gatewarden approvals.

      - alert: GatewardenStoreDown
        expr: gatewarden_store_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The store does not answer {{ $labels.instance }}, which refuses writes.

      - alert: GatewardenAuditFailing
        expr: increase(gatewarden_audit_write_failures_total[10m]) > 0
        labels: { severity: critical }
        annotations:
          summary: Audit lines cannot be written on {{ $labels.instance }}, which refuses writes.

      - alert: GatewardenChangeRolledBack
        # The second half is for a change that comes before a new gateway's first scrape.
        expr: |
          sum by (job) (
            increase(gatewarden_changes_total{status="rolled_back"}[15m]) > 0
            or
            gatewarden_changes_total{status="rolled_back"} unless gatewarden_changes_total offset 15m
          )
        labels: { severity: warning }
        annotations:
          summary: A change failed and was rolled back.

      - alert: GatewardenBackupFailed
        expr: |
          sum by (job, controller) (
            increase(gatewarden_backups_total{outcome="error"}[1h]) > 0
            or
            gatewarden_backups_total{outcome="error"} unless gatewarden_backups_total offset 1h
          )
        labels: { severity: warning }
        annotations:
          summary: A backup of {{ $labels.controller }} failed.

      - alert: GatewardenControllerDown
        # Where devices are not polled, the replica that called last knows.
        expr: |
          (
            max by (job, controller) (gatewarden_device_up)
            or
            max by (job, controller) (
              gatewarden_controller_up
              and topk by (job, controller) (1, gatewarden_controller_checked_timestamp_seconds)
            )
          ) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The device {{ $labels.controller }} does not answer, or refuses the gateway.

      - alert: GatewardenUplinkDown
        expr: max by (job, controller, uplink) (gatewarden_device_uplink_up) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The uplink {{ $labels.uplink }} of {{ $labels.controller }} is down.

      - alert: GatewardenUplinkLoss
        expr: max by (job, controller, uplink) (gatewarden_device_uplink_loss_ratio) > 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The uplink {{ $labels.uplink }} of {{ $labels.controller }} loses over 5% of its packets.

      - alert: GatewardenGearDown
        expr: max by (job, controller, gear) (gatewarden_device_gear_up) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The device {{ $labels.gear }} of {{ $labels.controller }} is disconnected.

      - alert: GatewardenDeviceOverloaded
        expr: max by (job, controller) (gatewarden_device_cpu_ratio > 0.9 or gatewarden_device_memory_ratio > 0.95)
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: The processor or memory of {{ $labels.controller }} is nearly full.

      - alert: GatewardenReadingsStale
        expr: min by (job, controller) (gatewarden_device_reading_age_seconds and gatewarden_device_up == 1) > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Polls of {{ $labels.controller }} have stopped, so its history has a gap.

      - alert: GatewardenCertificateExpiring
        expr: min by (job, controller, certificate) (gatewarden_device_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        labels: { severity: warning }
        annotations:
          summary: The certificate {{ $labels.certificate }} of {{ $labels.controller }} expires within two weeks.

      - alert: GatewardenUpdatePending
        expr: max by (job, controller) (gatewarden_device_updates_pending) == 1
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Newer firmware is on offer for {{ $labels.controller }}.

      - alert: GatewardenControllerSaturated
        expr: gatewarden_pool_waiting > gatewarden_pool_limit
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Calls are queueing for {{ $labels.controller }}.

      - alert: GatewardenConfigRefused
        expr: gatewarden_config_last_reload_successful == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: An edit was refused on {{ $labels.instance }}. The older configuration and its tokens are still in force.

      - alert: GatewardenWrongTokens
        expr: sum by (job) (rate(gatewarden_refusals_total{reason="unauthenticated"}[10m])) * 60 > 10
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: More than ten requests a minute come without a valid token.

      - alert: GatewardenApprovalWaiting
        expr: max by (job) (gatewarden_changes_awaiting_approval) > 0
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Changes have been waiting for a person for an hour.
