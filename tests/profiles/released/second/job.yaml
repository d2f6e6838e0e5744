version: 1
name: job
description: Any Job or CronJob labelled eventwatch=true
owners:
  - apiVersion: batch/v1
    kind: Job
    labels: {eventwatch: "true"}
    let:
      # The first of each pair comes with the verdict; the second only once every pod has ended, which may be never.
      failures: "['FailureTarget', 'Failed'].filter(t, holds(owner, t))"
      successes: "['SuccessCriteriaMet', 'Complete'].filter(t, holds(owner, t))"
      ends: (failures + successes).map(t, changedAt(owner, t))
    active: ends.size() == 0
    failed: failures.size() > 0
    partial: failures.exists(t, condition(owner, t).reason == 'FailedIndexes') && has(owner.status.succeeded)
    start: owner.status.startTime or ''
    end: ends[-1] or ''
    # Until one completion is done, nothing says how long one takes.
    progress: {done: item.status.succeeded, total: item.spec.completions, when: (item.spec.completions or 1) > 1 && has(item.status.succeeded)}
    phases:
      - {name: Complete, idle: true}
      - name: Failed
        when: failures.size() > 0
        since: ends[0]
        waitsOn: [owner]
      - name: Suspended
        when: owner.spec.suspend or false
        since: "holds(owner, 'Suspended') ? changedAt(owner, 'Suspended') : ''"
        long: true
        endless: A user or a queue has suspended it
      - name: Starting
        description: Waiting for the Job controller
        when: "!has(owner.status.startTime) && !has(owner.status.active) && !has(owner.status.failed)"
        waitsOn: [owner]
        waitsFor: The Job controller has not started it. Check that kube-controller-manager is running.
      - name: Running
        description: Held at a parallelism of 0
        when: (owner.spec.parallelism or 1) == 0
        waitsOn: [owner]
        long: true
        endless: A user has set its parallelism to 0
      - name: Running
        description: Waiting for Job to complete
        since: owner.status.startTime or ''
        waitsOn: [owner]
        long: true

  - apiVersion: batch/v1
    kind: CronJob
    labels: {eventwatch: "true"}
    fields:
      suspended: owner.spec.suspend or false
      policy: owner.spec.concurrencyPolicy
    active: false
    recurring: true
    paused: suspended
    lastSuccess: owner.status.lastSuccessfulTime or ''
    schedule:
      cron: ${owner.spec.schedule or ''}
      timeZone: ${owner.spec.timeZone or ''}
      last: owner.status.lastScheduleTime or ''
      keptBy: >-
        ${!has(owner.status.active) ? ''
        : policy == 'Forbid' ? 'With concurrencyPolicy Forbid, no Job starts while another runs.'
        : policy == 'Replace' ? 'With concurrencyPolicy Replace, a Job that runs into the next time is deleted.' : ''}
    runs: jobs
    objects:
      jobs: {kind: Job, ownedBy: owner}  # also those of `kubectl create job --from`
    phases:
      - {name: Suspended, idle: true, when: suspended}
      - {name: Scheduled, description: Waiting for the next scheduled time, idle: true}
