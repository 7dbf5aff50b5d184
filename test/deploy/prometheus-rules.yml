rule_files: [../../deploy/prometheus/rules.yml]
tests:
  - name: two workers make one alert, and only for the output that is late
    interval: 1m
    input_series:
      - {
          series: 'mlvchain_output_state{taskQueue="q",output="a",owner="sales",state="late",instance="1"}',
          values: 0 1x10,
        }
      - {
          series: 'mlvchain_output_state{taskQueue="q",output="a",owner="sales",state="late",instance="2"}',
          values: 0 1x10,
        }
      - {
          series: 'mlvchain_output_state{taskQueue="q",output="b",owner="sales",state="late",instance="1"}',
          values: 0x11,
        }
    alert_rule_test:
      - { eval_time: 3m, alertname: MlvchainOutputLate, exp_alerts: [] }
      - eval_time: 8m
        alertname: MlvchainOutputLate
        exp_alerts:
          - exp_labels: { taskQueue: q, output: a, owner: sales, severity: warning }
            exp_annotations: { summary: a is past its target lag. }
  - name: one task queue loses its worker, and the other's cannot read
    interval: 1m
    input_series:
      - { series: 'mlvchain_checked_timestamp_seconds{taskQueue="gone"}', values: 0+60x5 stale }
      - { series: 'mlvchain_checked_timestamp_seconds{taskQueue="stuck"}', values: 0x30 }
    alert_rule_test:
      - { eval_time: 5m, alertname: MlvchainNoWorker, exp_alerts: [] }
      - eval_time: 20m
        alertname: MlvchainNoWorker
        exp_alerts:
          - exp_labels: { taskQueue: gone, severity: critical }
            exp_annotations: { summary: No worker is exporting metrics. }
      - eval_time: 20m
        alertname: MlvchainFreshnessUnknown
        exp_alerts:
          - exp_labels: { taskQueue: stuck, severity: critical }
            exp_annotations: { summary: No worker has read the freshness of stuck for 15 minutes. }
