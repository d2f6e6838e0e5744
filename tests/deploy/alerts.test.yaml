# For `promtool test rules`.
rule_files: [../../deploy/chart/alerts.yaml]
tests:
  - name: an operation is stuck once, though its reason changes, and stays so across a restart of eventwatch
    interval: 1m
    input_series:
      - series: eventwatch_open_findings{cluster="host",owner_kind="Job",owner_namespace="shop",owner_name="db",reason="FailedScheduling"}
        values: 1x9 stale
      - series: eventwatch_open_findings{cluster="host",owner_kind="Job",owner_namespace="shop",owner_name="db",reason="FailedMount"}
        values: _x10 1x9 stale _ 1x5 stale
    alert_rule_test:
      - {alertname: OperationStuck, eval_time: 14m}
      - alertname: OperationStuck
        eval_time: 16m
        exp_alerts: &stuck
          - exp_labels: {severity: warning, owner_kind: Job, namespace: shop, owner_namespace: shop, owner_name: db}
            exp_annotations:
              summary: Job shop/db is stuck
              description: "For the cause: eventwatch explain -n shop Job/db"
      - {alertname: OperationStuck, eval_time: 21m, exp_alerts: *stuck}
      - {alertname: OperationStuck, eval_time: 35m}

  - name: a failure alerts while it is recent, with its namespace
    interval: 1m
    input_series:
      - {series: 'eventwatch_recent_failures{owner_kind="CassandraTask",owner_namespace="shop"}', values: _x30 1x14 stale}
    alert_rule_test:
      - {alertname: OperationFailed, eval_time: 29m}
      - alertname: OperationFailed
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, owner_kind: CassandraTask, namespace: shop, owner_namespace: shop}
            exp_annotations:
              summary: A CassandraTask has failed
              description: "For the cause: eventwatch explain -A, or the lines whose findingState is failed."
      - {alertname: OperationFailed, eval_time: 50m}

  - name: a cluster label that the scrape adds is kept
    interval: 1m
    input_series:
      - series: eventwatch_open_findings{cluster="prod",exported_cluster="host",owner_kind="Job",owner_namespace="shop",owner_name="db"}
        values: 1x20
      - {series: 'eventwatch_watch_up{cluster="prod",exported_cluster="east",resource="pods"}', values: 0x20}
    alert_rule_test:
      - alertname: OperationStuck
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, owner_kind: Job, namespace: shop, owner_namespace: shop, owner_name: db}
            exp_annotations:
              summary: Job shop/db is stuck
              description: "For the cause: eventwatch explain -n shop Job/db"
      - alertname: EventwatchBlind
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: prod, object_cluster: east, resource: pods}
            exp_annotations:
              summary: eventwatch cannot see pods on cluster east
              description: The line whose evidenceType is blind names the missing right or cluster.

  - name: an old success alerts, and so does none for as long; a recent one and a new owner do not
    interval: 4m
    input_series:
      - {series: 'eventwatch_last_success_timestamp_seconds{owner_kind="CronJob",owner_namespace="shop",owner_name="old"}', values: 60x2900}
      - {series: 'eventwatch_last_success_timestamp_seconds{owner_kind="CronJob",owner_namespace="shop",owner_name="never"}', values: 0x2900}
      - {series: 'eventwatch_last_success_timestamp_seconds{owner_kind="CronJob",owner_namespace="shop",owner_name="weekly"}', values: 0x2520 604800x380}
      - {series: 'eventwatch_last_success_timestamp_seconds{owner_kind="CronJob",owner_namespace="shop",owner_name="new"}', values: _x2500 0x400}
    alert_rule_test:
      - {alertname: LastSuccessTooOld, eval_time: 7d23h}
      - alertname: LastSuccessTooOld
        eval_time: 8d1h
        exp_alerts:
          - exp_labels: {severity: warning, owner_kind: CronJob, namespace: shop, owner_namespace: shop, owner_name: old}
            exp_annotations:
              summary: CronJob shop/old has not succeeded for 8d
              description: "For the cause: eventwatch explain -n shop CronJob/old"
          - exp_labels: {severity: warning, owner_kind: CronJob, namespace: shop, owner_namespace: shop, owner_name: never}
            exp_annotations:
              summary: CronJob shop/never has not succeeded for 8d
              description: "For the cause: eventwatch explain -n shop CronJob/never"

  - name: an Alertmanager that stays down alerts, and one that restarts does not
    interval: 1m
    input_series:
      - {series: 'eventwatch_alertmanager_up{alertmanager="http://a:9093"}', values: 1 0x10}
      - {series: 'eventwatch_alertmanager_up{alertmanager="http://b:9093"}', values: 1 0 0 1x8}
    alert_rule_test:
      - alertname: EventwatchCannotAlert
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, alertmanager: "http://a:9093"}
            exp_annotations: {summary: "eventwatch cannot send alerts to http://a:9093", description: Its stderr says why.}

  - name: a watch that stays down alerts, and one that reconnects does not
    interval: 1m
    input_series:
      - {series: 'eventwatch_watch_up{cluster="east",resource="pods"}', values: 1 0x10}
      - {series: 'eventwatch_watch_up{cluster="host",resource="pods"}', values: 1 0 0 0 1 0 0 0 1x3}
    alert_rule_test:
      - {alertname: EventwatchBlind, eval_time: 4m}
      - alertname: EventwatchBlind
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, object_cluster: east, resource: pods}
            exp_annotations:
              summary: eventwatch cannot see pods on cluster east
              description: The line whose evidenceType is blind names the missing right or cluster.

  - name: eventwatch is down only when no replica is up
    interval: 1m
    input_series:
      - {series: 'up{job="eventwatch",pod="a"}', values: 0x30}
      - {series: 'up{job="eventwatch",pod="b"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: EventwatchDown, eval_time: 9m}
      - alertname: EventwatchDown
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "eventwatch is not running, or is not scraped"}

  - name: a standby is normal, and only standbys are not
    interval: 1m
    input_series:
      - {series: 'eventwatch_leader{namespace="eventwatch",service="eventwatch-metrics",pod="a"}', values: 0x30}
      - {series: 'eventwatch_leader{namespace="eventwatch",service="eventwatch-metrics",pod="b"}', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: EventwatchWithoutLeader, eval_time: 9m}
      - alertname: EventwatchWithoutLeader
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: eventwatch, service: eventwatch-metrics}
            exp_annotations: {summary: "Every eventwatch replica is standing by, so none reports"}

  - name: a claim that goes from failing to stale is one alert, and an unprotected one is none
    interval: 1m
    input_series:
      - {series: 'eventwatch_claims{data_namespace="wiki",state="failing"}', values: 1x9 stale}
      - {series: 'eventwatch_claims{data_namespace="wiki",state="stale"}', values: _x10 1x20}
      - {series: 'eventwatch_claims{data_namespace="shop",state="unprotected"}', values: 3x30}
    alert_rule_test:
      - {alertname: ClaimNotBackedUp, eval_time: 14m}
      - alertname: ClaimNotBackedUp
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, data_namespace: wiki}
            exp_annotations:
              summary: Namespace wiki has claims whose backup is failing or stale
              description: "For the claims and causes: eventwatch coverage -n wiki"
