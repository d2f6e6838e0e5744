version: 1
name: job
description: Any Job labelled eventwatch=true
owners:
  - apiVersion: batch/v1
    kind: Job
    labels: {eventwatch: "true"}
    let:
      # The first of each pair comes with the verdict; the second only once every pod has ended, which may be never.
      failures: "['FailureTarget', 'Failed'].filter(t, holds(owner, t))"
      successes: "['SuccessCriteriaMet', 'Complete'].filter(t, holds(owner, t))"
      ends: "(failures + successes).map(t, condition(owner, t).lastTransitionTime)"
    active: "ends.size() == 0"
    failed: "failures.size() > 0"
    start: "owner.status.?startTime.orValue('')"
    end: "ends.reverse()[?0].orValue('')"
    phases:
      - name: Complete
        idle: true
      - name: Failed
        when: "failures.size() > 0"
        since: "ends[0]"
        waitsOn: [owner]
      - name: Suspended
        when: "owner.spec.?suspend.orValue(false)"
        since: "holds(owner, 'Suspended') ? condition(owner, 'Suspended').lastTransitionTime : ''"
        long: true
      - name: Starting
        description: Waiting for the Job controller
        when: "!has(owner.status.startTime) && !has(owner.status.active) && !has(owner.status.failed)"
        waitsOn: [owner]
        waitsFor: The Job controller has not started it. Check that kube-controller-manager is running.
      - name: Running
        description: Waiting for Job to complete
        since: "owner.status.?startTime.orValue('')"
        waitsOn: [owner]
        long: true
