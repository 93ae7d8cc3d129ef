# A job for prometheus-sql-exporter. Each metric is named sql_NAME, with a label "col" for each of
# its values. The views cover the whole server, so one database with the extension is enough. The
# role needs pg_monitor. No metric holds a query's text or constants.
jobs:
  - name: pg_margin
    interval: 1m
    connections:
      - postgres://prometheus@localhost:5432/postgres?sslmode=disable
    queries:
      - name: pg_margin_status
        help: Whether the off switch is on, and what the store and the worker's queue hold.
        values: [enabled, classes, variants, queued, trial_allowance_seconds]
        query: |
          SELECT enabled::int, classes, variants, queued,
                 trial_allowance_ms / 1000 AS trial_allowance_seconds
          FROM pg_margin_status

      - name: pg_margin_work
        help: Counts since the server's start or a reset.
        values: [checks, races, trials, rescues, evictions]
        query: SELECT checks, races, trials, rescues, evictions FROM pg_margin_status

      - name: pg_margin_seconds
        help: The sums of pg_margin_savings, and all that learning took. An eviction lowers the sums.
        values: [saved, lost, spent, net, worker, learning]
        query: |
          SELECT time_saved_ms / 1000 AS saved, time_lost_ms / 1000 AS lost,
                 spent_ms / 1000 AS spent, net_ms / 1000 AS net, worker_ms / 1000 AS worker,
                 (search_ms + trial_ms) / 1000 AS learning
          FROM pg_margin_status

      - name: pg_margin_last_hours
        help: What callers have gained in this hour and the one before.
        values: [net_seconds]
        query: |
          SELECT coalesce(sum(net_ms), 0) / 1000 AS net_seconds
          FROM pg_margin_savings_by_hour
          WHERE hour > now() - interval '2 hours'

      - name: pg_margin_verdicts
        help: Variants that run a plan of pg_margin's, and pins.
        values: [learned, pinned, lapsed]
        query: |
          SELECT count(*) FILTER (WHERE state IN ('probation', 'confirmed')) AS learned,
                 count(*) FILTER (WHERE state = 'pinned') AS pinned,
                 count(*) FILTER (WHERE reason LIKE 'the pin has lapsed%') AS lapsed
          FROM pg_margin_verdicts

      - name: pg_margin_recent_events
        help: Events of the last 15 minutes, and those that made a statement 5x and 10 ms slower.
        labels: [event]
        values: [events, slower]
        allow_zero_rows: true
        query: |
          SELECT event, count(*) AS events,
                 count(*) FILTER (WHERE after_ms > 5 * before_ms + 10) AS slower
          FROM pg_margin_events
          WHERE at > now() - interval '15 minutes'
          GROUP BY event

      - name: pg_margin_worst
        help: The ten statements with the most time at stake.
        labels: [datname, queryid]
        values: [stake_seconds, calls]
        allow_zero_rows: true
        query: |
          SELECT datname::text, queryid::text, sum(time_at_stake_ms) / 1000 AS stake_seconds,
                 sum(calls) AS calls
          FROM pg_margin_violations JOIN pg_database ON pg_database.oid = dbid
          WHERE queryid IS NOT NULL
          GROUP BY datname, queryid
          ORDER BY stake_seconds DESC
          LIMIT 10
