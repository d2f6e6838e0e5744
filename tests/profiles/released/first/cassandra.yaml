version: 1
name: cassandra
description: Tasks of cass-operator, v1.18 and later
owners:
  - apiVersion: control.k8ssandra.io/v1alpha1
    kind: CassandraTask
    logger: cassandratask
    let:
      status: "owner.?status.orValue({})"
      uid: "owner.metadata.?uid.orValue('')"
      labels: "owner.metadata.?labels.orValue({})"
      jobs: "owner.?spec.jobs.orValue([])"
      command: "jobs[?0].command.orValue('')"
      args: "jobs[?0].args.orValue({})"
      target: "owner.?spec.datacenter.orValue({})"
      home: "target.?namespace.orValue('')"
      perPod: "['cleanup', 'rebuild', 'upgradesstables', 'compact', 'scrub', 'flush', 'garbagecollect', 'tsreload', 'move']"
      commands: "perPod + ['replacenode', 'restart', 'refresh']"
      started: "'control.k8ssandra.io/status' in labels || has(status.startTime)"
      runnable: "jobs.size() == 1 && command in commands"
      completed: "has(status.completionTime)"
      failure: "status.?conditions.orValue([]).filter(c, c.type == 'Failed' && c.status == 'True')"
      failureMessage: "failure[?0].message.orValue('')"

      # A queued task has no labels yet, so it borrows those of the task ahead.
      selector: "started ? labels : ahead[?0].metadata.labels.orValue({})"
      queuedSince: "[owner.?spec.scheduledTime.orValue(''), owner.metadata.?creationTimestamp.orValue('')].sort()[1]"
      aheadFaulty: >-
        ahead.exists(t, t.?spec.jobs.orValue([]).size() != 1 || !(t.spec.jobs[0].?command.orValue('') in commands)
          || t.?status.failed.orValue(0) > 0 || t.?status.podStatuses.orValue({})
            .exists(p, t.status.podStatuses[p].?status.orValue('') == 'ERROR'))
      aheadTroubles: "aheadFaulty ? [''] : pods.filter(p, !healthy(p)).map(p, condition(p, 'Ready').lastTransitionTime).sort()"

      # A replacenode task succeeds once its deletes are issued. The datacenter says when the replacement is done.
      replacements: "datacenter[?0].status.nodeReplacements.orValue([])"
      replacedSince: "condition(datacenter[0], 'ReplacingNodes').lastTransitionTime"
      replacing: >-
        command == 'replacenode' && replacements.exists(p, p == args.?pod_name.orValue(p))
        && (replacedSince == '' || timestamp(replacedSince) < timestamp(status.completionTime) + duration('10m'))
      restartBegan: "string(timestamp(status.startTime) - duration('2s'))"
      rollingRacks: "restartedSets.map(s, s.metadata.labels[?'cassandra.datastax.com/rack'].orValue(''))"
      updating: "datacenter.exists(d, holds(d, 'Updating') || d.?status.cassandraOperatorProgress.orValue('') == 'Updating')"

      # Each pod's state: in the task's status from v1.29, in an annotation on the pod before.
      podStatuses: "status.?podStatuses.orValue({})"
      annotation: "'control.k8ssandra.io/job-' + uid"
      states: >-
        pods.map(p, {'name': p.metadata.name, 'rack': p.metadata.labels[?'cassandra.datastax.com/rack'].orValue(''), 'is':
          p.metadata.name in podStatuses ? podStatuses[p.metadata.name].?status.orValue('RUNNING')
          : p.metadata.?annotations[?annotation].optMap(a, fromJson(a).?status.orValue('RUNNING')).orValue('')})
      busy: "states.filter(s, s.is in ['RUNNING', 'WAITING']).map(s, s.name)"
      finished: "states.filter(s, s.is in ['COMPLETED', 'ERROR']).map(s, s.name)"
      # A pod that cannot be reached blocks the task before it gets a state.
      upcoming: >-
        states.filter(s, s.is == '' && s.rack == args.?rack.orValue(s.rack) && s.name == args.?pod_name.orValue(s.name)
          && (command != 'move' || s.name in args.?new_tokens.orValue({}))).sortBy(s, s.rack + '/' + s.name).map(s, s.name)
      turn: "busy.size() > 0 ? busy : [?upcoming.first()]"
      statusErrors: "podStatuses.filter(p, podStatuses[p].?status.orValue('') == 'ERROR').sort()"
      annotatedErrors: "completed || !started || !(command in perPod) ? [] : states.filter(s, s.is == 'ERROR').map(s, s.name)"
      failedCount: "status.?failed.orValue(0)"

      # The operator's log. `pod` can be an IP address, and one error is echoed by lines that name no pod.
      logged: >-
        operatorLog.filter(e, e.error != '' && !e.error.contains('the object has been modified')
          && e.message != 'unable to fetch CassandraTask' && !e.pod.matches('^[0-9.]+$|:'))
      podLines: "logged.filter(e, e.pod != '')"
      failureLines: >-
        podLines.filter(e, e.message.matches('^(Job failed to|executing the sync task|unable to execute|Pod doesn.t support)'))
      loggedPods: "failureLines.map(e, e.pod).distinct().filter(p, !(p in podStatuses))"
      # With a retry, a pod that failed once may have succeeded since; one that failed for good is logged twice.
      failedTwice: "loggedPods.filter(p, failureLines.filter(e, e.pod == p).size() > 1)"
      loggedFailures: >-
        !completed ? loggedPods.filter(p, p in annotatedErrors)
        : loggedPods.size() > failedCount && failedCount > 0 && failedTwice.size() >= failedCount ? failedTwice : loggedPods

      # Errors that keep a running task from getting on, by pod. Those from before its last step forward are over.
      passes: "podLines.map(e, e.pass)"
      progressAt: >-
        podStatuses.map(p, [?podStatuses[p].?startTime, ?podStatuses[p].?completionTime]).flatten().sort().last().orValue('')
      obstacles: >-
        logged.filter(e, e.time >= progressAt && (e.pod != '' ? e.message.matches('^(Could not get JobDetails|unable to execute)')
          : e.message == 'Reconciler error' && !(e.pass in passes))).map(e, {'line': e,
            'pod': e.pod != '' ? e.pod : capture(e.error, 'pod ([^ ]+) has no IP')})
      hangs: >-
        completed || !runnable ? [] : obstacles.map(o, o.pod).distinct().filter(p, !(p in finished))
          .map(p, {'pod': p, 'lines': obstacles.filter(o, o.pod == p).map(o, o.line)})
      noPodAtWork: "command in perPod && busy.size() == 0 && (progressAt != '' || status.?succeeded.orValue(0) + failedCount == 0)"

      countOnly: "failureMessage == '' || failureMessage.matches('^[0-9]+ pods failed during processing$|^eventwatch: ')"
      # From v1.19 to v1.28 the message can be one pod's error. The log's copy has a prefix, and stars for credentials.
      messageIsNews: >-
        !countOnly && !failureLines.exists(e, e.pod in loggedFailures
          && failureMessage.contains(capture(e.error, '^(?:task failed: )?(.[^*]*)')))
      explained: "statusErrors.size() + loggedFailures.size() + (messageIsNews ? 1 : 0)"
      advice: >-
        readLogs ? "The operator's log no longer holds the cause, or its pod was not found."
          : "The cause is only in the operator's log: run eventwatch with --read-logs to have it reported."

    active: "!completed || replacing"
    failed: "failure.size() > 0"
    start: "status.?startTime.orValue('')"
    end: "status.?completionTime.orValue('')"

    objects:
      datacenter:
        apiVersion: cassandra.datastax.com/v1beta1
        kind: CassandraDatacenter
        namespace: ${home}
        name: ${target.?name.orValue('')}
        missing: Create it, or correct spec.datacenter.
      pods: &members
        kind: Pod
        what: Cassandra Pod
        namespace: ${home}
        when: "'cassandra.datastax.com/datacenter' in selector && 'cassandra.datastax.com/cluster' in selector"
        # The values are the task's own: how the operator derives them differs from version to version.
        labels:
          cassandra.datastax.com/cluster: ${selector['cassandra.datastax.com/cluster']}
          cassandra.datastax.com/datacenter: ${selector['cassandra.datastax.com/datacenter']}
      current: &cassandra
        kind: Pod
        what: Cassandra Pod
        namespace: ${home}
        forEach: turn
        name: ${each}
        evidence: &starting
          - {reasons: [Unhealthy], message: ^Readiness, patience: 5m}  # Cassandra takes minutes to start
          - {reasons: [FailedAttachVolume], message: Multi-Attach, patience: default}
      replaced:
        <<: *cassandra
        forEach: "has(args.pod_name) ? [args.pod_name] : replacements"
        required: true
        # A new node is not ready until it has streamed its data, which takes hours.
        working: "item.?status.phase.orValue('') == 'Running' && !has(item.metadata.deletionTimestamp)"
        evidence:
          - {reasons: [Unhealthy], message: ^Readiness, ignore: true}
      replacedClaim:
        kind: PersistentVolumeClaim
        what: claim of the Cassandra Pod
        namespace: ${home}
        forEach: "replaced.map(p, p.?spec.volumes.orValue([]).map(v, v.?persistentVolumeClaim.claimName.orValue(''))).flatten()"
        name: ${each}
        where: "has(item.metadata.deletionTimestamp)"
      restartedSets:
        <<: *members
        kind: StatefulSet
        where: >-
          item.?status.readyReplicas.orValue(0) < item.?spec.replicas.orValue(1) && has(status.startTime)
          && item.?spec.template.metadata.annotations[?'control.k8ssandra.io/restartedAt'].optMap(at,
            at.matches('^[0-9-]{10}T[0-9:]{8}[Z+-]') && timestamp(at) >= timestamp(restartBegan)).orValue(false)
      shortRack:  # says why a pod is not made anew
        kind: StatefulSet
        what: Cassandra rack
        namespace: ${home}
        forEach: "restartedSets.filter(s, s.?status.replicas.orValue(0) < s.?spec.replicas.orValue(1))"
        name: ${each.metadata.name}
        evidence: *starting
      restarting:
        <<: *members
        # A fast restart takes a whole rack down, and so first waits for the others.
        where: >-
          !healthy(item) && (item.metadata.labels[?'cassandra.datastax.com/rack'].orValue('') in rollingRacks
            || (args.?fast.orValue(false) && !args.?force.orValue(false)))
        evidence: *starting
      unready: {<<: *members, where: "!healthy(item)", evidence: *starting}
      ahead:
        kind: CassandraTask
        namespace: ${home}
        labels: {control.k8ssandra.io/status: active}
        where: >-
          item.?spec.datacenter.name.orValue('') == target.?name.orValue('') && item.metadata.uid != uid
          && [item, owner].exists(t, t.?spec.concurrencyPolicy.orValue('Forbid') != 'Allow')
      nearOperator: &operator
        kind: Pod
        labels: {name: cass-operator}
      nearChart: {<<: *operator, labels: {app.kubernetes.io/name: cass-operator}}
      farOperator: {<<: *operator, namespace: "*"}
      farChart: {<<: *operator, namespace: "*", labels: {app.kubernetes.io/name: cass-operator}}
      operator:
        kind: Pod
        forEach: "(nearOperator + nearChart).size() > 0 ? nearOperator + nearChart : farOperator + farChart"
        namespace: ${each.metadata.namespace}
        name: ${each.metadata.name}
        where: "item.?status.phase.orValue('') == 'Running'"

    logs:
      operatorLog:
        pods: operator
        container: >-
          ${item.spec.containers.map(c, c.name).filter(n, n in ['manager', 'cass-operator'])[?0]
            .orValue(item.spec.containers[0].name)}
        format: zap
        when: >-
          !completed ? started && runnable : failure.size() > 0 && !failureMessage.startsWith('terminal error: ')
            && (failedCount > statusErrors.size() || statusErrors.size() == 0)
        match: {controller: cassandratask, namespace: "${owner.metadata.namespace}", name: "${owner.metadata.name}"}
        # Never the whole line: up to v1.28 it holds the pod, with its environment.
        fields: {error: [error], pod: [Pod.metadata.name, Pod.name, pod], pass: [reconcileID]}
        revision: ${completed}/${annotatedErrors}
        repeat: "!completed"

    phases:
      - name: Succeeded
        idle: true
      - name: Failed
        when: "failure.size() > 0"
        since: "status.?completionTime.orValue('')"
      - name: ReplacingNode
        description: Waiting for the node to be replaced
        when: completed
        since: status.completionTime
        waitsOn: [replaced, replacedClaim]
        long: true
      - name: Scheduled
        description: Waiting for its scheduled time
        when: "!started"
        until: "owner.?spec.scheduledTime.orValue('')"
        long: true
      - name: Queued
        description: Waiting for its turn
        when: "!started"
        since: queuedSince
        long: true  # as long as the task ahead takes; the findings say when that is a stall
      - &running
        name: Running
        description: Restarting the pods
        when: "command == 'restart'"
        since: "status.?startTime.orValue('')"
        waitsOn: [restarting, shortRack]
        long: true
      - <<: *running
        description: Replacing a node
        when: "command == 'replacenode'"
        waitsOn: [replaced, replacedClaim]
      - <<: *running
        description: Waiting for the datacenter to be updated
        when: "command == 'refresh' && updating"
        waitsOn: [datacenter, unready]
      - name: Running
        description: Waiting for the datacenter to be updated
        when: "command == 'refresh'"
        since: >-
          ([status.?startTime.orValue('')] + datacenter.map(d, condition(d, 'Updating').lastTransitionTime)).sort().last().value()
        waitsOn: [datacenter, unready]
        waitsFor: >-
          cass-operator has to update CassandraDatacenter ${home}/${target.?name.orValue('')} and remove its annotation
          cassandra.datastax.com/autoupdate-spec, but no update is under way. Read the operator's log.
      - <<: *running
        description: Running ${command} on each pod
        when: "command in perPod"
        waitsOn: [current]
      - name: Running
        since: "status.?startTime.orValue('')"

    findings:
      - &podError
        reason: TaskFailedOnPod
        forEach: statusErrors
        about: {kind: Pod, what: Cassandra Pod, namespace: "${home}", name: "${each}"}
        message: ${podStatuses[each].?error.orValue('The job has failed on this pod, with no error recorded.')}
        since: "podStatuses[each].?completionTime.orValue('')"
      - <<: *podError
        type: log
        forEach: loggedFailures
        message: ${failureLines.filter(e, e.pod == each).last().value().error}
        since: "failureLines.filter(e, e.pod == each).last().value().time"
      - <<: *podError
        forEach: "annotatedErrors.filter(p, !(p in statusErrors) && !(p in loggedFailures))"
        message: The job has failed on this pod. ${advice}
        since: "''"
      - reason: TaskFailed
        when: messageIsNews
        message: ${failureMessage}
      - reason: PodsFailed
        when: "failure.size() > 0 && (explained == 0 || explained < failedCount)"
        message: >-
          The task has failed${failedCount > 0 ? ' on ' + string(failedCount) + (failedCount == 1 ? ' pod' : ' pods') : ''}.
          ${explained > 0 ? 'Not every error is known. ' : ''}${advice}
      - reason: OperatorError
        type: log
        forEach: hangs
        about: {kind: Pod, what: Cassandra Pod, namespace: "${home}", name: "${each.pod}"}
        message: "${each.lines.last().value().message}: ${each.lines.last().value().error}"
        # A failed pass that others have followed is forgotten. Passes that keep failing back off to one in 1000 s.
        when: "each.lines.last().value().?later.orValue(0) < 10 && (each.lines.size() > 1 || each.pod != '' || noPodAtWork)"
        since: each.lines[0].time
        patience: default
        until: "timestamp(each.lines.last().value().time) + duration('30m')"
      # The pod looks well, so nothing else will be said about it.
      - reason: Stalled
        type: stall
        patience: stall
        forEach: "phase == 'Running' && runnable && command in perPod && busy.size() == 0 ? current : []"
        when: >-
          healthy(each) && (noPodAtWork || finished.size() > 0)
          && statusErrors.size() + annotatedErrors.size() + hangs.size() == 0
        about: {kind: Pod, what: Cassandra Pod, namespace: "${home}", name: "${each.metadata.name}"}
        since: progressAt
        message: >-
          cass-operator has not started ${command} on pod ${each.metadata.name}, whose turn it is. Check that the operator runs
          and can reach the pod's management API.${readLogs ? '' : ' With --read-logs, eventwatch reports its errors.'}
      - &queue
        reason: Stalled
        type: stall
        patience: stall
        when: "phase == 'Queued' && ahead.size() > 0 && aheadTroubles.size() > 0"
        since: "[queuedSince, aheadTroubles[0]].sort()[1]"
        message: >-
          The task is queued behind CassandraTask ${ahead.map(t, home + '/' + t.metadata.name)}, which is in trouble and has to
          finish or be deleted first.
      - <<: *queue
        when: "phase == 'Queued' && ahead.size() == 0 && datacenter.size() > 0"
        since: "''"
        message: The task has not started, and no task is ahead of it. Check that cass-operator runs, and watches this namespace.
      - &neverRuns
        reason: UnknownCommand
        type: check
        hopeless: true
        when: "!completed && jobs.size() == 1 && !(command in commands)"
        message: >-
          cass-operator does not know the command "${command}", so this task stays active and blocks those after it.
          Delete it, and use one of: ${commands.sort()}.
      - <<: *neverRuns
        reason: NotOneJob
        when: "!completed && jobs.size() > 1"
        message: >-
          spec.jobs has ${jobs.size()} entries, but cass-operator runs only tasks with one job, so this task stays active
          and blocks those after it. Delete it, and create one task for each job.
      - <<: *neverRuns
        reason: DatacenterNotNamed
        when: "!started && (home == '' || target.?name.orValue('') == '')"
        message: >-
          spec.datacenter needs both a name and a namespace; spec.datacenter.namespace has no default. Set them, or this
          task never starts.

    # Once the task is complete, the operator does nothing more to it but delete it.
    conditions:
      - type: Failed
        shows: causes
        when: "completed && failure.size() > 0 && countOnly && !failureMessage.startsWith('eventwatch: ')"
