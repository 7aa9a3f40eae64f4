# Prometheus alert rules, for a scrape job named "trackside". See docs/operations.md.
groups:
  - name: trackside
    rules:
      - alert: TracksideDown
        expr: up{job="trackside"} == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
          description: The hub is down, is at its limit of connections, or refuses the scraper's key.

      - alert: TracksideBusDown
        expr: trackside_bus_up == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot hear the bus"
          description: Live subscribers get only the outcomes that are recorded. Run `trackside check`.

      - alert: TracksideRecordDown
        expr: trackside_record_up == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot use the record"
          description: Posts and queries get 503, and events from the bus are queued. Run `trackside check`.

      - alert: TracksideOutcomesShed
        expr: increase(trackside_queue_shed_total{rank="outcome", queue!="subscribers"}[5m]) > 0
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} gave up outcomes in its {{ $labels.queue }} queue"
          description: Mend what the queue leads to, or raise limits.queue_events and limits.queue_bytes.

      - alert: TracksideRecordBehind
        expr: trackside_record_lag_events > 10000 or trackside_record_lag_seconds > 5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} takes events faster than the database does"
          description: Once the queue is full, steps and progress are shed first.

      - alert: TracksideRunsLost
        expr: sum by (reason) (increase(trackside_runs_lost_total{reason!="OutcomeLost"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Runs were failed as {{ $labels.reason }}"
          description: Their workers died or were cut off. GET /v1/runs?state=Failed lists them.

      - alert: TracksideOutcomesLost
        expr: sum(increase(trackside_runs_lost_total{reason="OutcomeLost"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Runs ended while a hub was losing messages
          description: The workers are not at fault. Look for an overloaded hub, bus or database.

      - alert: TracksideDeliverySlow
        expr: histogram_quantile(0.99, rate(trackside_delivery_latency_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Events wait over 250 ms in {{ $labels.instance }}"
          description: If the hub is short of processor time, add a hub.

      - alert: TracksideConnectionsRefused
        expr: rate(trackside_connections_refused_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} turns connections away"
          description: See limits.connections, limits.connections_per_subject and the limit on open files.

      - alert: TracksideUnreadableMessages
        expr: rate(trackside_bus_unreadable_total[5m]) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} skips messages on the bus"
          description: The hub's log says what is wrong with them.

  - name: trackside-federation
    rules:
      - alert: TracksideFederationBehind
        expr: trackside_federation_lag_seconds > 900
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A member is over 15 minutes behind {{ $labels.instance }}"
          description: Run `trackside federation status`.

      - alert: TracksideFederationStuck
        # Healing empties both lists for a few minutes at a time.
        expr: >-
          max_over_time(trackside_federation_parked_events[10m]) > 0
          or max_over_time(trackside_federation_binary_tasks{state="failing"}[10m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has parked changes, or files that it cannot fetch"
          description: Run `trackside federation status`.
