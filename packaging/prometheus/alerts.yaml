# Example alerts for a Reeve master. List this file under rule_files, and scrape the master as the job "reeve".
groups:
  - name: reeve
    rules:
      - alert: ReeveMasterDown
        expr: up{job="reeve"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The Reeve master at {{ $labels.instance }} does not answer, so none of the other alerts can fire.

      - alert: ReeveNodeStale
        expr: reeve_node_stale == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has not reported a run in twice its interval. See 'reeve nodes --stale'."

      - alert: ReeveNodeFailing
        expr: time() - reeve_node_failing_since_timestamp_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has been failing for {{ $value | humanizeDuration }}. See 'reeve nodes --failing'."

      - alert: ReeveRevisionRefused
        expr: reeve_revision_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The site's files were refused, and the last good revision is in service. 'reeve nodes' says why.

      - alert: ReeveDeployHalted
        expr: reeve_deploy_status{status="halted"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A deploy has halted. See 'reeve deploy follow'.
