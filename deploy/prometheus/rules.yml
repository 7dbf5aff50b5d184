# Every worker of a task queue exports the same values, so each rule joins them.
groups:
  - name: mlvchain
    rules:
      - alert: MlvchainOutputLate
        expr: max by (taskQueue, output, owner) (mlvchain_output_state{state="late"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.output }} is past its target lag."
      - alert: MlvchainOutputBlocked
        expr: max by (taskQueue, output, owner) (mlvchain_output_state{state="blocked"}) == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.output }} cannot be refreshed until something above it is repaired."
      - alert: MlvchainNeedsAttention
        expr: max by (taskQueue) (mlvchain_attention) > 0
        for: 1h
        labels: { severity: info }
        annotations:
          summary: Something needs a person. Run mlvchain freshness.
      # The gauges above keep their last values while a worker cannot read.
      - alert: MlvchainFreshnessUnknown
        expr: time() - max by (taskQueue) (mlvchain_checked_timestamp_seconds) > 900
        labels: { severity: critical }
        annotations:
          summary: No worker has read the freshness of {{ $labels.taskQueue }} for 15 minutes.
      - alert: MlvchainNoWorker
        expr: >-
          max by (taskQueue) (max_over_time(mlvchain_checked_timestamp_seconds[1d]))
          unless max by (taskQueue) (mlvchain_checked_timestamp_seconds)
          or absent(mlvchain_checked_timestamp_seconds) unless on () max_over_time(mlvchain_checked_timestamp_seconds[1d])
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker is exporting metrics.
