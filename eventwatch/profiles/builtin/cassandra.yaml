version: 1
name: cassandra
description: Tasks of cass-operator, v1.18 and later
owners:
  - apiVersion: control.k8ssandra.io/v1alpha1
    kind: CassandraTask
    logger: cassandratask
    let:
      status: "owner.?status.orValue({})"
      labels: "owner.metadata.?labels.orValue({})"
      jobs: "owner.?spec.jobs.orValue([])"
      command: "jobs[?0].command.orValue('')"
      args: "jobs[?0].args.orValue({})"
      target: "owner.?spec.datacenter.orValue({})"
      home: "target.?namespace.orValue('')"
      perPod: "['cleanup', 'rebuild', 'upgradesstables', 'compact', 'scrub', 'flush', 'garbagecollect', 'tsreload', 'move']"
      commands: "perPod + ['replacenode', 'restart', 'refresh']"
      started: "'control.k8ssandra.io/status' in labels || has(status.startTime)"
      completed: "has(status.completionTime)"
      failure: "status.?conditions.orValue([]).filter(c, c.type == 'Failed' && c.status == 'True')"
      failureMessage: "failure[?0].message.orValue('')"

      # A replacenode task succeeds once its deletes are issued. The datacenter says when the replacement is done.
      replacements: "datacenter[?0].status.nodeReplacements.orValue([])"
      replacedSince: "condition(datacenter[0], 'ReplacingNodes').lastTransitionTime"
      replacing: >-
        command == 'replacenode' && replacements.exists(p, p == args.?pod_name.orValue(p))
        && (replacedSince == '' || timestamp(replacedSince) < timestamp(status.completionTime) + duration('10m'))

      # Each pod's state: in the task's status from v1.29, in an annotation on the pod before.
      podStatuses: "status.?podStatuses.orValue({})"
      annotation: "'control.k8ssandra.io/job-' + owner.metadata.uid"
      states: >-
        pods.map(p, {'name': p.metadata.name, 'rack': p.metadata.labels[?'cassandra.datastax.com/rack'].orValue(''), 'is':
          p.metadata.name in podStatuses ? podStatuses[p.metadata.name].?status.orValue('RUNNING')
          : p.metadata.?annotations[?annotation].optMap(a, fromJson(a).?status.orValue('RUNNING')).orValue('')})
      busy: "states.filter(s, s.is in ['RUNNING', 'WAITING']).map(s, s.name)"
      # A pod that cannot be reached blocks the task before it gets a state.
      upcoming: >-
        states.filter(s, s.is == '' && s.rack == args.?rack.orValue(s.rack) && s.name == args.?pod_name.orValue(s.name)
          && (command != 'move' || s.name in args.?new_tokens.orValue({}))).sortBy(s, s.rack + '/' + s.name).map(s, s.name)
      turn: "busy.size() > 0 ? busy : [?upcoming.first()]"
      statusErrors: "podStatuses.filter(p, podStatuses[p].?status.orValue('') == 'ERROR').sort()"
      annotatedErrors: "completed || !(command in perPod) ? [] : states.filter(s, s.is == 'ERROR').map(s, s.name)"
      failedCount: "status.?failed.orValue(0)"

      # The operator's log. `pod` can be an IP address, and one error is echoed by lines that name no pod.
      logged: >-
        operatorLog.filter(e, e.error != '' && !e.error.contains('the object has been modified')
          && e.message != 'unable to fetch CassandraTask' && !e.pod.matches('^[0-9.]+$|:'))
      podLines: "logged.filter(e, e.pod != '')"
      failureLines: "podLines.filter(e, !e.message.startsWith('Could not get JobDetails'))"
      loggedPods: "failureLines.map(e, e.pod).distinct().filter(p, !(p in podStatuses))"
      # With a retry, a pod that failed once may have succeeded since; one that failed for good is logged twice.
      failedTwice: "loggedPods.filter(p, failureLines.filter(e, e.pod == p).size() > 1)"
      loggedFailures: >-
        !completed ? loggedPods.filter(p, p in annotatedErrors)
        : loggedPods.size() > failedCount && failedCount > 0 && failedTwice.size() >= failedCount ? failedTwice : loggedPods
      passes: "podLines.map(e, e.pass)"
      hanging: >-
        completed ? [] : logged.filter(e, e.pod == '' ? e.message == 'Reconciler error' && !(e.pass in passes)
          : e.pod in turn && (e.message.startsWith('Could not get') || e.message.startsWith('unable to execute')))
      countOnly: "failureMessage == '' || failureMessage.matches('^[0-9]+ pods failed during processing$|^eventwatch: ')"
      unexplained: "failedCount - statusErrors.size() - loggedFailures.size() - (countOnly ? 0 : 1)"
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
        evidence:
          # Posted while all is well, too, and about the datacenter as a whole.
          - {reasons: [StartingCassandra], ignore: true}
      pods: &members
        kind: Pod
        what: Cassandra Pod
        namespace: ${home}
        when: "'cassandra.datastax.com/datacenter' in labels && 'cassandra.datastax.com/cluster' in labels"
        # The values are the task's own: how the operator derives them differs from version to version.
        labels:
          cassandra.datastax.com/cluster: ${labels['cassandra.datastax.com/cluster']}
          cassandra.datastax.com/datacenter: ${labels['cassandra.datastax.com/datacenter']}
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
        working: "item.status.?phase.orValue('') == 'Running' && !has(item.metadata.deletionTimestamp)"
        evidence:
          - {reasons: [Unhealthy], message: ^Readiness, ignore: true}
      replacedClaim:
        kind: PersistentVolumeClaim
        what: claim of the Cassandra Pod
        namespace: ${home}
        forEach: "replaced.map(p, p.spec.?volumes.orValue([]).map(v, v.?persistentVolumeClaim.claimName.orValue(''))).flatten()"
        name: ${each}
        where: "has(item.metadata.deletionTimestamp)"
      rollingSet:
        <<: *members
        kind: StatefulSet
        what: Cassandra rack
        where: >-
          item.spec.template.metadata.?annotations[?'control.k8ssandra.io/restartedAt'].orValue('') != ''
          && item.status.?readyReplicas.orValue(0) < item.spec.?replicas.orValue(1) && has(status.startTime) &&
          timestamp(item.spec.template.metadata.annotations['control.k8ssandra.io/restartedAt']) >= timestamp(status.startTime) - duration('2s')
        evidence: *starting
      unready:  # a fast restart takes a whole rack down, and so first waits for the others
        <<: *members
        where: "args.?fast.orValue(false) && !healthy(item)"
        evidence: *starting
      ahead:
        kind: CassandraTask
        what: task ahead in the queue
        namespace: ${home}
        labels: {control.k8ssandra.io/status: active}
        where: "item.?spec.datacenter.name.orValue('') == target.?name.orValue('') && item.metadata.uid != owner.metadata.uid"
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
        where: "item.status.?phase.orValue('') == 'Running'"

    logs:
      operatorLog:
        pods: operator
        container: "${item.spec.containers.map(c, c.name).filter(n, n in ['manager', 'cass-operator'])[?0].orValue(item.spec.containers[0].name)}"
        format: zap
        when: "completed ? failure.size() > 0 && (failedCount > statusErrors.size() || statusErrors.size() == 0) : started"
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
        since: "[owner.?spec.scheduledTime.orValue(''), owner.metadata.creationTimestamp].sort()[1]"
        waitsFor: >-
          ${ahead.size() > 0 ? 'It is queued behind CassandraTask ' + ahead.map(t, home + '/' + t.metadata.name).join(', ')
            + ', which has to finish or be deleted first.' : 'No task is ahead of it. Check that cass-operator is running.'}
      - &running
        name: Running
        description: Restarting the pods
        when: "command == 'restart'"
        since: "status.?startTime.orValue('')"
        waitsOn: [rollingSet, unready]
        long: true
      - <<: *running
        description: Replacing a node
        when: "command == 'replacenode'"
        waitsOn: [replaced, replacedClaim]
      - <<: *running
        description: Waiting for the datacenter to be updated
        when: "command == 'refresh'"
        waitsOn: [datacenter]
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
        when: "!countOnly && !failureLines.exists(e, e.pod in loggedFailures && failureMessage.contains(e.error))"
        message: ${failureMessage}
      - reason: PodsFailed
        when: "failure.size() > 0 && (unexplained > 0 || (countOnly && statusErrors.size() + loggedFailures.size() == 0))"
        message: >-
          The task has failed${failedCount > 0 ? ' on ' + string(failedCount) + (failedCount == 1 ? ' pod' : ' pods') : ''}. ${advice}
      - reason: OperatorError
        type: log
        forEach: "hanging.map(e, e.pod).distinct().map(p, hanging.filter(e, e.pod == p))"
        about: {kind: Pod, what: Cassandra Pod, namespace: "${home}", name: "${each[0].pod}"}
        message: "${each.last().value().message}: ${each.last().value().error}"
        # One failed pass is retried and forgotten. Passes that keep failing back off to one in 1000 s.
        when: "each.size() > 1 || each[0].pod != '' || each[0].error.contains('has no IP')"
        since: each[0].time
        patience: default
        until: "timestamp(each.last().value().time) + duration('30m')"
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
