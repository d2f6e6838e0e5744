version: 1
name: job
description: Any Job labelled eventwatch=true
owners:
  - apiVersion: batch/v1
    kind: Job
    labels: {eventwatch: "true"}
    let:
      ends: "owner.status.?conditions.orValue([]).filter(c, c.status == 'True' && c.type in ['Complete', 'Failed'])"
    active: "ends.size() == 0"
    failed: "ends.exists(c, c.type == 'Failed')"
    start: "owner.status.?startTime.orValue('')"
    end: "ends[?0].lastTransitionTime.orValue('')"
    phases:
      - name: Complete
        idle: true
      - name: Failed
        when: "ends.size() > 0"
        since: "ends[0].?lastTransitionTime.orValue('')"
        waitsOn: [owner]
      - name: Suspended
        when: "owner.spec.?suspend.orValue(false)"
        long: true
      - name: Starting
        description: Waiting for the Job controller
        when: "!has(owner.status.startTime) && !has(owner.status.active)"
        waitsOn: [owner]
        waitsFor: The Job controller has not started it. Check that kube-controller-manager is running.
      - name: Running
        description: Waiting for Job to complete
        since: "owner.status.?startTime.orValue('')"
        waitsOn: [owner]
        long: true
