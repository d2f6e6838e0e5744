version: 1
name: cassandra
description: Tasks of cass-operator, v1.18 and later
owners:
  - apiVersion: control.k8ssandra.io/v1alpha1
    kind: CassandraTask
    logger: cassandratask
    fields:
      status: owner.status or {}
      labels: owner.metadata.labels or {}
      jobs: owner.spec.jobs or []
      command: jobs[0].command
      args: jobs[0].args or {}
      home: owner.spec.datacenter.namespace
      target: owner.spec.datacenter.name
      startTime: status.startTime
      endTime: status.completionTime
      failedCount: status.failed or 0
      failureMessage: failure[0].message
      replacements: datacenter[0].status.nodeReplacements or []
    let:
      podCommands: "['cleanup', 'rebuild', 'upgradesstables', 'compact', 'scrub', 'flush', 'garbagecollect', 'tsreload', 'move']"
      commands: podCommands + ['replacenode', 'restart', 'refresh']
      # A command that the operator is at work on is a newer release's, or a fork's.
      perPod: command in podCommands || (!(command in commands) && (holds(owner, 'Running') || has(status.podStatuses)))
      started: "'control.k8ssandra.io/status' in labels || startTime != ''"
      runnable: jobs.size() == 1 && (command in commands || perPod)
      completed: endTime != ''
      failure: conditionsOf(owner, [], [], ['Failed'])

      # A replacenode task succeeds once its deletes are issued. The datacenter says when the replacement is done.
      replacedSince: changedAt(datacenter, 'ReplacingNodes')
      replacing: >-
        command == 'replacenode' && replacements.exists(p, p == args.?pod_name.orValue(p))
        && (replacedSince == '' || timestamp(replacedSince) < timestamp(endTime) + duration('10m'))
      streaming: replacements.size() > 0 && (replaced.size() == 0 || replaced.exists(p, !healthy(p)))
      rollingRacks: restartedSets.map(s, s.metadata.labels[?'cassandra.datastax.com/rack'].orValue(''))
      updating: holds(datacenter, 'Updating') || (datacenter[0].status.cassandraOperatorProgress or '') == 'Updating'

      # A pod's failure is in the task's status from v1.29. Before, it is in the pod's annotation and the operator's log.
      recorded: cassandraStatus(owner)
      nodes: cassandraPods(owner, pods)
      annotatedErrors: "completed || !started || !perPod ? [] : nodes.errors"
      loggedFailures: "operatorLog.size() > 0 ? cassandraFailures(owner, operatorLog, annotatedErrors) : []"
      hangs: "completed || !runnable ? [] : cassandraObstacles(owner, operatorLog).filter(o, !(o.pod in nodes.finished))"
      lostJobs: "!completed && perPod ? cassandraLostJobs(owner, pods) : []"
      noPodAtWork: perPod && nodes.busy.size() == 0 && (recorded.moved != '' || (status.succeeded or 0) + failedCount == 0)
      countOnly: "failureMessage.matches('^$|^[0-9]+ pods failed during processing$|^eventwatch: ')"
      messageIsNews: "!countOnly && !cassandraRepeats(failureMessage, loggedFailures)"
      explained: "recorded.errors.size() + loggedFailures.size() + (messageIsNews ? 1 : 0)"
      advice: >-
        readLogs ? "The operator's log no longer holds the cause, or its pod was not found."
          : "The cause is only in the operator's log: run eventwatch with --read-logs to have it reported."

    active: "!completed || replacing"
    failed: failure.size() > 0
    partial: failure.size() > 0 && recorded.succeeded
    start: startTime
    end: endTime
    progress:
      when: started && !completed && runnable && command != 'replacenode' && nodes.total > 0
      done: nodes.done
      total: nodes.total
    operator: [nearPods, nearChartPods, farPods, farChartPods, deployment, chartDeployment]

    objects:
      datacenter:
        apiVersion: cassandra.datastax.com/v1beta1
        kind: CassandraDatacenter
        namespace: ${home}
        name: ${target}
        missing: Create it, or correct spec.datacenter.
      pods:
        kind: Pod
        what: Cassandra Pod
        namespace: ${home}
        when: "'cassandra.datastax.com/datacenter' in labels && 'cassandra.datastax.com/cluster' in labels"
        # The values are the task's own: how the operator derives them differs from version to version.
        labels:
          cassandra.datastax.com/cluster: ${labels['cassandra.datastax.com/cluster']}
          cassandra.datastax.com/datacenter: ${labels['cassandra.datastax.com/datacenter']}
      unready:
        like: pods
        where: "!healthy(item)"
        evidence: &starting [{reasons: [Unhealthy], message: ^Readiness, patience: 5m}]  # Cassandra takes minutes to start
      current:
        kind: Pod
        what: Cassandra Pod
        namespace: ${home}
        forEach: nodes.turn
        name: ${each}
        required: true
        evidence: *starting
      replaced:
        like: current
        forEach: "has(args.pod_name) ? [args.pod_name] : replacements"
        # A new node is not ready until it has streamed its data, which takes hours.
        working: phaseOf(item) == 'Running' && !has(item.metadata.deletionTimestamp)
        evidence: [{reasons: [Unhealthy], message: ^Readiness, ignore: true}]
      replacedClaim:
        kind: PersistentVolumeClaim
        what: claim of the Cassandra Pod
        namespace: ${home}
        forEach: claimNames(replaced)
        name: ${each}
        where: has(item.metadata.deletionTimestamp)
      restartedSets: {like: pods, kind: StatefulSet, where: "cassandraRestarting(item, startTime)"}
      shortRack:  # says why a pod is not made anew
        like: current
        kind: StatefulSet
        what: Cassandra rack
        required: false
        forEach: names(restartedSets.filter(s, s.?status.replicas.orValue(0) < s.?spec.replicas.orValue(1)))
      restarting:
        like: unready
        # A fast restart takes a whole rack down, and so first waits for the others.
        where: >-
          !healthy(item) && ((item.metadata.labels['cassandra.datastax.com/rack'] or '') in rollingRacks
            || ((args.fast or false) && !(args.force or false)))
      ahead:
        kind: CassandraTask
        namespace: ${home}
        labels: {control.k8ssandra.io/status: active}
        fieldSelector: {spec.datacenter.name: ["${target}"]}
        where: (item.spec.concurrencyPolicy or '') != 'Allow' || (owner.spec.concurrencyPolicy or '') != 'Allow'
      earlier: {like: ahead, when: ahead.size() == 0, labels: {control.k8ssandra.io/status: completed}, where: true}
      nearOperator: {kind: Pod, labels: {name: cass-operator}}
      nearChart: {kind: Pod, labels: {app.kubernetes.io/name: cass-operator}}
      farOperator: {like: nearOperator, namespace: "*"}
      farChart: {like: nearChart, namespace: "*"}
      runningOperator:
        kind: Pod
        forEach: "(nearOperator + nearChart).size() > 0 ? nearOperator + nearChart : farOperator + farChart"
        namespace: ${each.metadata.namespace}
        name: ${each.metadata.name}
        where: phaseOf(item) == 'Running'
      # The same again for `operator`, which can do without the right to see them. Reading the log cannot.
      nearPods: {like: nearOperator, what: Cassandra operator}
      nearChartPods: {like: nearChart, what: Cassandra operator}
      farPods: {like: nearPods, namespace: "*", when: nearPods.size() + nearChartPods.size() == 0}
      farChartPods: {like: farPods, labels: {app.kubernetes.io/name: cass-operator}}
      deployment: {like: farPods, kind: Deployment, when: "(nearPods + nearChartPods + farPods + farChartPods).size() == 0"}
      chartDeployment: {like: deployment, labels: {app.kubernetes.io/name: cass-operator}}

    logs:
      operatorLog:
        pods: runningOperator
        container: >-
          ${(item.spec.containers.filter(c, c.name in ['manager', 'cass-operator']) + item.spec.containers)[0].name}
        format: zap
        when: >-
          !completed ? started && runnable : failure.size() > 0 && !failureMessage.startsWith('terminal error: ')
            && (failedCount > recorded.errors.size() || recorded.errors.size() == 0)
        match: {controller: cassandratask, namespace: "${owner.metadata.namespace}", name: "${owner.metadata.name}"}
        # Never the whole line: up to v1.28 it holds the pod, with its environment.
        fields: {error: [error], pod: [Pod.metadata.name, Pod.name, pod], pass: [reconcileID]}
        revision: ${completed}/${annotatedErrors}
        repeat: "!completed"

    phases:
      - {name: Succeeded, idle: true}
      - {name: Failed, when: failure.size() > 0, since: endTime}
      - &replacing
        name: ReplacingNode
        description: Waiting for the node to be replaced
        when: completed && streaming
        since: endTime
        waitsOn: [replaced, replacedClaim]
        long: true
      - <<: *replacing
        when: completed
        long: false
        waitsFor: cass-operator has to take the pod off the datacenter's nodeReplacements.
      - name: Scheduled
        description: Waiting for its scheduled time
        when: "!started"
        until: owner.spec.scheduledTime or ''
        endless: It waits for spec.scheduledTime.
      - name: Queued
        description: Waiting for its turn
        when: "!started"
        since: >-
          newest([(owner.spec.scheduledTime or ''), (owner.metadata.creationTimestamp or '')]
            + earlier.map(t, t.?status.completionTime.orValue('')))
        queuedBehind: [ahead]
        slot: ""  # keeps the id that this stall has had since the first release
        waitsFor: The task has not started, and no task is ahead of it. Check that cass-operator runs, and watches this namespace.
      - &restarting
        name: Running
        description: Restarting the pods
        when: command == 'restart' && restarting.size() + restartedSets.size() > 0
        since: startTime
        waitsOn: [restarting, shortRack]
        long: true
      - <<: *restarting
        when: command == 'restart'
        since: newest([startTime, nodes.ready])
        long: false
        waitsFor: No pod is restarting. Check that cass-operator runs, and read its log.
      - &replacingPod
        <<: *replacing
        name: Running
        description: Replacing a node
        when: command == 'replacenode' && streaming
        since: startTime
      - <<: *replacingPod
        when: command == 'replacenode'
        since: newest([startTime, recorded.moved])
        long: false
        waitsFor: cass-operator has to delete the pod and its claims. Check that it runs, and read its log.
      - name: Running
        description: Waiting for the datacenter to be updated
        when: command == 'refresh' && updating
        since: startTime
        waitsOn: [datacenter, unready]
        long: true
        frozenAfter: 48h  # the update may move data between nodes
      - name: Running
        description: Waiting for the datacenter to be updated
        when: command == 'refresh'
        since: newest([startTime, changedAt(datacenter, 'Updating')])
        waitsOn: [datacenter, unready]
        waitsFor: cass-operator has to update CassandraDatacenter ${home}/${target} and remove its annotation
          cassandra.datastax.com/autoupdate-spec, but no update is under way. Read the operator's log.
      - name: Running
        description: Running ${command} on each pod
        when: perPod && nodes.turn.size() > 0
        since: startTime
        waitsOn: [current]
        long: true
        frozenAfter: 48h  # only whole pods are counted, and one may compact or stream for a day
      - name: Running
        since: newest([startTime, recorded.moved])
        waitsFor: >-
          ${perPod && nodes.total == 0
            ? 'No pod is there for this task. Check that the datacenter is not stopped, and the rack and pod_name in its args.' : ''}

    findings:
      - reason: TaskFailedOnPod
        forEach: recorded.errors
        about: {like: pods, name: "${each}"}
        message: ${status.podStatuses[each].error or 'The job has failed on this pod, with no error recorded.'}
        since: status.podStatuses[each].completionTime or ''
        bypassed: "!completed"  # the task goes on to the next pod
      - reason: TaskFailedOnPod
        type: log
        forEach: loggedFailures
        about: {like: pods, name: "${each.pod}"}
        message: ${each.error}
        since: each.time
        bypassed: "!completed"
      - reason: TaskFailedOnPod
        forEach: annotatedErrors.filter(p, !(p in recorded.errors) && !loggedFailures.exists(f, f.pod == p))
        about: {like: pods, name: "${each}"}
        message: The job has failed on this pod. ${advice}
        bypassed: true
      # From v1.29 the operator polls for ever for a job that the restarted pod no longer knows.
      - reason: JobLost
        forEach: lostJobs
        about: {like: pods, name: "${each.pod}"}
        since: each.time
        patience: default
        message: >-
          Cassandra on pod ${each.pod} was restarted at ${each.time}${each.why != '' ? ' (' + each.why + ')' : ''}, in the middle
          of its ${command} job. cass-operator still waits for that job, which no longer runs.
          ${each.why == 'OOMKilled' ? 'Give Cassandra more memory. Then delete' : 'Delete'} this task, and create it again.
      - {reason: TaskFailed, when: messageIsNews, message: "${failureMessage}"}
      - reason: PodsFailed
        when: failure.size() > 0 && (explained == 0 || explained < failedCount)
        message: >-
          The task has failed${failedCount > 0 ? ' on ' + string(failedCount) + (failedCount == 1 ? ' pod' : ' pods') : ''}.
          ${explained > 0 ? 'Not every error is known. ' : ''}${advice}
      - reason: OperatorError
        type: log
        forEach: hangs
        about: {like: pods, name: "${each.pod}"}
        message: "${each.message}: ${each.error}"
        # A failed pass that others have followed is forgotten. Passes that keep failing back off to one in 1000 s.
        when: each.later < 10 && (each.count > 1 || each.pod != '' || noPodAtWork)
        since: each.first
        patience: default
        until: timestamp(each.time) + duration('30m')
      - &podStalled
        reason: Stalled  # the pod looks well, so nothing else will be said about it
        type: stall
        patience: stall
        forEach: "phase == 'Running' && runnable && perPod && nodes.busy.size() == 0 ? current : []"
        when: >-
          healthy(each) && hangs.size() == 0
            && (recorded.moved != '' || ((noPodAtWork || nodes.finished.size() > 0) && nodes.errors.size() == 0))
        about: {like: pods, name: "${each.metadata.name}"}
        since: recorded.moved
        message: >-
          cass-operator has not started ${command} on pod ${each.metadata.name}, whose turn it is. Check that the operator runs
          and can reach the pod's management API.${readLogs ? '' : ' With --read-logs, eventwatch reports its errors.'}
      - <<: *podStalled  # unlike ProgressFrozen, this is dated by the cluster, and so outlasts a restart
        forEach: "phase == 'Running' && runnable && perPod ? current : []"
        when: healthy(each) && hangs.size() + lostJobs.size() == 0 && each.metadata.name in nodes.busy && recorded.moved != ''
        since: status.podStatuses[?each.metadata.name].startTime.orValue('')
        patience: 48h
        message: >-
          The ${command} job on pod ${each.metadata.name} has run for more than 48h. Check with nodetool that it is still at
          work, and that cass-operator runs.

    checks:
      UnknownCommand:
        hopeless: true
        when: "!completed && jobs.size() == 1 && !runnable"
        message: >-
          cass-operator does not know the command "${command}", so this task stays active and blocks those after it.
          Delete it, and use one of: ${commands.sort()}.
      NotOneJob:
        hopeless: true
        when: "!completed && jobs.size() > 1"
        message: spec.jobs has ${jobs.size()} entries, but cass-operator runs only tasks with one job, so this task stays
          active and blocks those after it. Delete it, and create one task for each job.
      DatacenterNotNamed:
        hopeless: true
        when: "!started && (home == '' || target == '')"
        message: spec.datacenter needs both a name and a namespace; spec.datacenter.namespace has no default. Set them, or
          this task never starts.

    # Once the task is complete, the operator does nothing more to it but delete it.
    conditions:
      - type: Failed
        shows: causes
        when: "completed && failure.size() > 0 && countOnly && !failureMessage.startsWith('eventwatch: ')"
