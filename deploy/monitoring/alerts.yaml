# docs/operating.md says what to do about each.
groups:
  # A counter that rises between a restart and the first scrape may show no increase. So for ten
  # minutes after a start, any count at all raises these.
  - name: pipit-data-lost
    rules:
      - alert: PipitSamplesMissing
        expr: >-
          increase(pipit_gateway_gaps_total[10m]) > 0
          or pipit_gateway_gaps_total > 0 and on (job, instance) time() - process_start_time_seconds < 600
        labels: {severity: critical}
        annotations: {summary: "Samples of {{ $labels.machine }} may be missing"}
      - alert: PipitWindowsLost
        expr: >-
          increase(pipit_gateway_windows_total{outcome=~"unstored|unreadable"}[10m]) > 0
          or pipit_gateway_windows_total{outcome=~"unstored|unreadable"} > 0 and on (job, instance) time() - process_start_time_seconds < 600
        labels: {severity: critical}
        annotations: {summary: "Windows of {{ $labels.machine }} are lost ({{ $labels.outcome }})"}
      - alert: PipitEventsLost
        expr: >-
          increase(pipit_bridge_events_total{outcome=~"missed|lost|malformed"}[10m]) > 0
          or pipit_bridge_events_total{outcome=~"missed|lost|malformed"} > 0 and on (job, instance) time() - process_start_time_seconds < 600
        labels: {severity: critical}
        annotations: {summary: "Events of the trigger {{ $labels.trigger }} never reached its function ({{ $labels.outcome }})"}
      - alert: PipitSpoolDropping
        expr: >-
          increase(pipit_spool_dropped_total[10m]) > 0
          or pipit_spool_dropped_total > 0 and on (job, instance) time() - process_start_time_seconds < 600
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.spool }} spool is full, and drops its oldest records"}
      - alert: PipitSpoolDamaged
        expr: pipit_spool_damaged == 1 and on (job, instance) time() - process_start_time_seconds < 3600
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.spool }} spool was damaged, and records may be missing"}
      - alert: PipitDeadLettersDropped
        expr: >-
          increase(pipit_bridge_letters_dropped_total[10m]) > 0
          or pipit_bridge_letters_dropped_total > 0 and on (job, instance) time() - process_start_time_seconds < 600
        labels: {severity: critical}
        annotations: {summary: "Dead letters give way to newer ones"}
      - alert: PipitCommandNotDone
        expr: >-
          increase(pipit_gateway_commands_total{outcome=~"refused|expired|failed|unknown"}[10m]) > 0
          or pipit_gateway_commands_total{outcome=~"refused|expired|failed|unknown"} > 0 and on (job, instance) time() - process_start_time_seconds < 600
        labels: {severity: critical}
        annotations: {summary: "A command to {{ $labels.machine }} ended as {{ $labels.outcome }}"}
  - name: pipit-data-at-risk
    rules:
      - alert: PipitServiceDown
        expr: up{job="pipit"} == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
      - alert: PipitMachineDisconnected
        expr: pipit_gateway_connected == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No samples come from {{ $labels.machine }}"}
      - alert: PipitCommandsUnreachable
        expr: pipit_gateway_commands_ready == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Commands cannot reach {{ $labels.machine }}"}
      - alert: PipitSpoolRefusing
        expr: pipit_spool_failing == 1 or increase(pipit_spool_refused_total[5m]) > 0
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.spool }} spool cannot store what comes"}
      - alert: PipitSpoolFilling
        expr: >-
          pipit_spool_waiting_bytes > 0.5 * pipit_spool_limit_bytes
          or predict_linear(pipit_spool_waiting_bytes[15m], 3600) > 0.75 * pipit_spool_limit_bytes
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.spool }} spool is half full, or will be full within the hour"}
      - alert: PipitBrokerFailing
        expr: pipit_gateway_broker_failing == 1 or pipit_bridge_unsubscribed > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} cannot use the broker"}
      - alert: PipitGatewayUnreachable
        expr: pipit_bridge_gateways_failing > 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "The bridge cannot ask a gateway for missed windows"}
      - alert: PipitGatewayBehind
        expr: min_over_time(pipit_gateway_windows_waiting[5m]) > 10
        labels: {severity: warning}
        annotations: {summary: "Windows of {{ $labels.machine }} pile up in the gateway"}
      - alert: PipitWindowsRejected
        expr: increase(pipit_gateway_windows_total{outcome="rejected"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "The broker rejects windows of {{ $labels.machine }}"}
      - alert: PipitBridgeBehind
        expr: >-
          min_over_time(pipit_bridge_queued[5m]) > 0
          and pipit_bridge_queued > 60 * sum without (outcome) (rate(pipit_bridge_events_total{outcome="delivered"}[2m]))
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "Events of the trigger {{ $labels.trigger }} wait for over a minute"}
      - alert: PipitEventsStale
        expr: increase(pipit_bridge_events_total{outcome="stale"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "The trigger {{ $labels.trigger }} skips events for their age"}
      - alert: PipitDeadLetters
        expr: pipit_bridge_letters > 0
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} dead letters wait at {{ $labels.instance }}"}
      - alert: PipitEventsParked
        expr: pipit_bridge_parked > 0
        for: 1h
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} events wait for a trigger that is no longer configured"}
      - alert: PipitBadSensors
        expr: pipit_gateway_bad_sensors > 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $value }} sensors of {{ $labels.machine }} report a bad quality"}
  - name: pipit-calls
    rules:
      # Neither ejections nor a rate of failures would do: the proxy soon stops calling a provider that is down.
      - alert: PipitProviderFailing
        expr: pipit_proxy_failures_in_a_row >= 3
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The provider {{ $labels.provider }} has failed, and has served no call since"}
      - alert: PipitCallsFailing
        expr: >-
          sum by (function) (rate(pipit_proxy_calls_total{outcome=~"failed|not-run|refused"}[5m]))
          > 0.05 * sum by (function) (rate(pipit_proxy_calls_total[5m]))
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "Over 5% of the calls of {{ $labels.function }} fail at every provider, or are turned away"}
      - alert: PipitRunsFailing
        expr: increase(pipit_proxy_runs_total{outcome=~"failed|stopped"}[10m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Runs of {{ $labels.workflow }} have {{ $labels.outcome }}"}
      - alert: PipitTopologyUnusable
        expr: pipit_elect_stale == 1 or pipit_elect_listed == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The topology of {{ $labels.instance }} is stale, or lacks its node"}
