# A Prometheus rule file (2.42 or later). `monitoring.alerts` installs it as a PrometheusRule.
#
# The metrics' label `cluster` is eventwatch's name for a cluster that it reads. On an alert it would displace
# Prometheus's external label, so the rules drop it. Where the scrape adds a `cluster` of its own, Prometheus has renamed
# eventwatch's to `exported_cluster`, and the rules keep the real one.
#
# `namespace` is the owner's, as on eventwatch's own alerts, so that one route catches both.
groups:
  - name: eventwatch
    rules:
      # Summed over phase and reason, because a timer per reason would start again whenever the reason changes.
      - alert: OperationStuck
        expr: |
          sum by (cluster, owner_kind, owner_namespace, owner_name) (eventwatch_open_findings{exported_cluster!=""}) > 0
          or sum by (owner_kind, owner_namespace, owner_name) (eventwatch_open_findings{exported_cluster=""}) > 0
        for: 15m
        keep_firing_for: 5m
        labels:
          severity: warning
          namespace: "{{ $labels.owner_namespace }}"
        annotations:
          summary: "{{ $labels.owner_kind }} {{ $labels.owner_namespace }}/{{ $labels.owner_name }} is stuck"
          description: "For the cause: eventwatch explain -n {{ $labels.owner_namespace }} {{ $labels.owner_kind }}/{{ $labels.owner_name }}"

      # A failed operation has no open finding, so the alert above never sees it.
      - alert: OperationFailed
        expr: max by (cluster, owner_kind, owner_namespace) (eventwatch_recent_failures) > 0
        labels:
          severity: warning
          namespace: "{{ $labels.owner_namespace }}"
        annotations:
          summary: "A {{ $labels.owner_kind }} has failed"
          description: "For the cause: eventwatch explain -A, or the lines whose findingState is failed."

      - alert: EventwatchBlind
        expr: |
          min by (cluster, object_cluster, resource) (
            label_replace(eventwatch_watch_up{exported_cluster!=""}, "object_cluster", "$1", "exported_cluster", "(.*)")
          ) == 0
          or min by (object_cluster, resource) (
            label_replace(eventwatch_watch_up{exported_cluster=""}, "object_cluster", "$1", "cluster", "(.*)")
          ) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "eventwatch cannot see {{ $labels.resource }} on cluster {{ $labels.object_cluster }}"
          description: "The line whose evidenceType is blind names the missing right or cluster."

      # 691200 seconds are 8d, which a weekly schedule stays within. 0 stands for no success yet.
      - alert: LastSuccessTooOld
        expr: |
          time() - (max by (cluster, owner_kind, owner_namespace, owner_name) (eventwatch_last_success_timestamp_seconds) > 0) > 691200
          or (
            max by (cluster, owner_kind, owner_namespace, owner_name) (eventwatch_last_success_timestamp_seconds) == 0
            and max by (cluster, owner_kind, owner_namespace, owner_name) (eventwatch_last_success_timestamp_seconds offset 8d) == 0
          )
        for: 5m
        keep_firing_for: 5m
        labels:
          severity: warning
          namespace: "{{ $labels.owner_namespace }}"
        annotations:
          summary: "{{ $labels.owner_kind }} {{ $labels.owner_namespace }}/{{ $labels.owner_name }} has not succeeded for 8d"
          description: "For the cause: eventwatch explain -n {{ $labels.owner_namespace }} {{ $labels.owner_kind }}/{{ $labels.owner_name }}"

      # The metric is there only with --coverage.
      - alert: ClaimNotBackedUp
        expr: sum by (cluster, data_namespace) (eventwatch_claims{state=~"failing|stale"}) > 0
        for: 15m
        keep_firing_for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Namespace {{ $labels.data_namespace }} has claims whose backup is failing or stale"
          description: "For the claims and causes: eventwatch coverage -n {{ $labels.data_namespace }}"

      - alert: EventwatchCannotAlert
        expr: max by (cluster, alertmanager) (eventwatch_alertmanager_up) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "eventwatch cannot send alerts to {{ $labels.alertmanager }}"
          description: Its stderr says why.

      # A healthy daemon prints nothing, so the logs cannot reveal either of these two.
      - alert: EventwatchDown
        expr: absent(up{job="eventwatch"} == 1)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: eventwatch is not running, or is not scraped

      - alert: EventwatchWithoutLeader
        expr: max by (cluster, namespace, service) (eventwatch_leader) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Every eventwatch replica is standing by, so none reports
