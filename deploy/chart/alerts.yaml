# A Prometheus rule file (2.42 or later). `monitoring.alerts` installs it as a PrometheusRule.
groups:
  - name: eventwatch
    rules:
      # Summed over phase and reason, because a timer per reason would start again whenever the reason changes.
      - alert: OperationStuck
        expr: sum by (cluster, owner_kind, owner_namespace, owner_name) (eventwatch_open_findings) > 0
        for: 15m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.owner_kind }} {{ $labels.owner_namespace }}/{{ $labels.owner_name }} is stuck"
          description: "For the cause: eventwatch explain -n {{ $labels.owner_namespace }} {{ $labels.owner_kind }}/{{ $labels.owner_name }}"

      # A failed operation has no open finding, so the alert above never sees it.
      - alert: OperationFailed
        expr: sum by (owner_kind) (increase(eventwatch_failed_operations_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "A {{ $labels.owner_kind }} has failed"
          description: "For the cause: eventwatch explain -A, or the lines whose findingState is failed."

      - alert: EventwatchBlind
        expr: min by (cluster, resource) (eventwatch_watch_up) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "eventwatch cannot see {{ $labels.resource }} on cluster {{ $labels.cluster }}"
          description: "The line whose evidenceType is blind names the missing right or cluster."

      # A healthy daemon prints nothing, so the logs cannot reveal either of these two.
      - alert: EventwatchDown
        expr: absent(up{job="eventwatch"} == 1)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: eventwatch is not running, or is not scraped

      - alert: EventwatchWithoutLeader
        expr: max by (namespace, service) (eventwatch_leader) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Every eventwatch replica is standing by, so none reports
