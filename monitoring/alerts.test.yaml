# promtool test rules monitoring/alerts.test.yaml
rule_files: [alerts.yaml]

tests:
  - name: a healthy gateway raises nothing
    interval: 1m
    input_series:
      - { series: 'gatewarden_config_last_reload_successful{job="g"}', values: 1x90 }
      - { series: 'gatewarden_store_up{job="g"}', values: 1x90 }
      - { series: 'gatewarden_changes_needing_attention{job="g"}', values: 0x90 }
      - { series: 'gatewarden_changes_awaiting_approval{job="g"}', values: 0x90 }
      - { series: 'gatewarden_audit_write_failures_total{job="g"}', values: 0x90 }
      - { series: 'gatewarden_changes_total{job="g",status="applied"}', values: 1+1x90 }
      - { series: 'gatewarden_device_up{job="g",controller="gw"}', values: 1x90 }
      - { series: 'gatewarden_device_uplink_up{job="g",controller="gw"}', values: 1x90 }
      - { series: 'gatewarden_device_uplink_loss_ratio{job="g",controller="gw"}', values: 0.01x90 }
      - { series: 'gatewarden_device_gear_up{job="g",controller="gw"}', values: 1x90 }
      - { series: 'gatewarden_device_cpu_ratio{job="g",controller="gw"}', values: 0.5x90 }
      - { series: 'gatewarden_device_reading_age_seconds{job="g",controller="gw"}', values: 30x90 }
      - {
          series: 'gatewarden_device_certificate_expiry_timestamp_seconds{job="g",controller="gw"}',
          values: 9000000x90,
        }
      - { series: 'gatewarden_device_updates_pending{job="g",controller="gw"}', values: 0x90 }
      # Failures of long ago.
      - { series: 'gatewarden_changes_total{job="g",status="rolled_back"}', values: 1x90 }
      - { series: 'gatewarden_backups_total{job="g",controller="fw",outcome="error"}', values: 1x90 }
      # One replica saw the device down, and the other has reached it since.
      - { series: 'gatewarden_controller_up{job="g",instance="a",controller="fw"}', values: 0x90 }
      - { series: 'gatewarden_controller_up{job="g",instance="b",controller="fw"}', values: 1x90 }
      - {
          series: 'gatewarden_controller_checked_timestamp_seconds{job="g",instance="a",controller="fw"}',
          values: 1x90,
        }
      - {
          series: 'gatewarden_controller_checked_timestamp_seconds{job="g",instance="b",controller="fw"}',
          values: 2x90,
        }
    promql_expr_test:
      - { expr: ALERTS, eval_time: 90m, exp_samples: [] }

  - name: every fault raises its alert, also when it is the first of its kind
    interval: 1m
    input_series:
      - { series: 'gatewarden_config_last_reload_successful{job="g"}', values: 0x90 }
      - { series: 'gatewarden_store_up{job="g"}', values: 0x90 }
      - { series: 'gatewarden_changes_needing_attention{job="g"}', values: 1x90 }
      - { series: 'gatewarden_changes_awaiting_approval{job="g"}', values: 1x90 }
      - { series: 'gatewarden_audit_write_failures_total{job="g"}', values: 0+1x90 }
      - { series: 'gatewarden_changes_total{job="g",status="rolled_back"}', values: _x85 1x5 }
      - { series: 'gatewarden_backups_total{job="g",controller="fw",outcome="error"}', values: _x85 1x5 }
      - { series: 'gatewarden_controller_up{job="g",controller="fw"}', values: 0x90 }
      - { series: 'gatewarden_controller_checked_timestamp_seconds{job="g",controller="fw"}', values: 1x90 }
      - { series: 'gatewarden_device_up{job="g",controller="gw"}', values: 1x90 }
      - { series: 'gatewarden_device_uplink_up{job="g",controller="gw"}', values: 0x90 }
      - { series: 'gatewarden_device_uplink_loss_ratio{job="g",controller="gw"}', values: 0.2x90 }
      - { series: 'gatewarden_device_gear_up{job="g",controller="gw"}', values: 0x90 }
      - { series: 'gatewarden_device_cpu_ratio{job="g",controller="gw"}', values: 0.95x90 }
      - { series: 'gatewarden_device_reading_age_seconds{job="g",controller="gw"}', values: 1000x90 }
      - { series: 'gatewarden_device_certificate_expiry_timestamp_seconds{job="g",controller="gw"}', values: 90000x90 }
      - { series: 'gatewarden_device_updates_pending{job="g",controller="gw"}', values: 1x90 }
      - { series: 'gatewarden_pool_waiting{job="g",controller="fw"}', values: 9x90 }
      - { series: 'gatewarden_pool_limit{job="g",controller="fw"}', values: 4x90 }
      - { series: 'gatewarden_refusals_total{job="g",reason="unauthenticated"}', values: 0+20x90 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - { labels: '{alertname="GatewardenApprovalWaiting"}', value: 1 }
          - { labels: '{alertname="GatewardenAuditFailing"}', value: 1 }
          - { labels: '{alertname="GatewardenBackupFailed"}', value: 1 }
          - { labels: '{alertname="GatewardenChangeNeedsAttention"}', value: 1 }
          - { labels: '{alertname="GatewardenChangeRolledBack"}', value: 1 }
          - { labels: '{alertname="GatewardenConfigRefused"}', value: 1 }
          - { labels: '{alertname="GatewardenControllerDown"}', value: 1 }
          - { labels: '{alertname="GatewardenControllerSaturated"}', value: 1 }
          - { labels: '{alertname="GatewardenStoreDown"}', value: 1 }
          - { labels: '{alertname="GatewardenUplinkDown"}', value: 1 }
          - { labels: '{alertname="GatewardenUplinkLoss"}', value: 1 }
          - { labels: '{alertname="GatewardenGearDown"}', value: 1 }
          - { labels: '{alertname="GatewardenDeviceOverloaded"}', value: 1 }
          - { labels: '{alertname="GatewardenReadingsStale"}', value: 1 }
          - { labels: '{alertname="GatewardenCertificateExpiring"}', value: 1 }
          - { labels: '{alertname="GatewardenUpdatePending"}', value: 1 }
          - { labels: '{alertname="GatewardenWrongTokens"}', value: 1 }

  - name: silence is a fault
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="GatewardenDown"}', value: 1 }
