# For `promtool test rules`. Each series is healthy for half an hour, and then is not.
rule_files: [../../config/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="trackside"}', values: 1x30 0x30 }
      - { series: trackside_bus_up, values: 1x30 0x30 }
      - { series: trackside_record_up, values: 1x30 0x30 }
      - { series: trackside_record_lag_events, values: 50x30 20000x30 }
      - { series: 'trackside_queue_shed_total{queue="record", rank="outcome"}', values: 0x30 0+1x30 }
      - { series: 'trackside_runs_lost_total{reason="WorkerLost"}', values: 3x30 3+1x30 }
      - { series: 'trackside_delivery_latency_seconds_bucket{le="0.25"}', values: 0+100x30 3000x30 }
      - { series: 'trackside_delivery_latency_seconds_bucket{le="1"}', values: 0+100x60 }
      - { series: 'trackside_delivery_latency_seconds_bucket{le="+Inf"}', values: 0+100x60 }
      - { series: 'trackside_runs_lost_total{reason="OutcomeLost"}', values: 0x30 0+1x30 }
      - { series: trackside_connections_refused_total, values: 0x30 0+1x30 }
      - { series: trackside_bus_unreadable_total, values: 0x30 0+1x30 }
      - { series: trackside_federation_lag_seconds, values: 2x30 1000x30 }
      - { series: trackside_federation_parked_events, values: 0x30 1x3 0 1x3 0 1x3 0 1x3 0 1x3 0 1x3 0 1 }
      # A slow subscriber is its own trouble, and steps are meant to be shed.
      - { series: 'trackside_queue_shed_total{queue="subscribers", rank="outcome"}', values: 0+1x60 }
      - { series: 'trackside_queue_shed_total{queue="record", rank="step"}', values: 0+1x60 }
    promql_expr_test:
      - expr: ALERTS
        eval_time: 29m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 59m
        exp_samples:
          - { labels: '{alertname="TracksideDown"}', value: 1 }
          - { labels: '{alertname="TracksideBusDown"}', value: 1 }
          - { labels: '{alertname="TracksideRecordDown"}', value: 1 }
          - { labels: '{alertname="TracksideOutcomesShed"}', value: 1 }
          - { labels: '{alertname="TracksideRecordBehind"}', value: 1 }
          - { labels: '{alertname="TracksideRunsLost"}', value: 1 }
          - { labels: '{alertname="TracksideOutcomesLost"}', value: 1 }
          - { labels: '{alertname="TracksideDeliverySlow"}', value: 1 }
          - { labels: '{alertname="TracksideConnectionsRefused"}', value: 1 }
          - { labels: '{alertname="TracksideUnreadableMessages"}', value: 1 }
          - { labels: '{alertname="TracksideFederationBehind"}', value: 1 }
          - { labels: '{alertname="TracksideFederationStuck"}', value: 1 }
