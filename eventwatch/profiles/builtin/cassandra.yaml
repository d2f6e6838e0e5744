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
      toReplace: "command != 'replacenode' ? [] : has(args.pod_name) ? [args.pod_name] : replacements"
      restartedSets: racks.filter(s, cassandraRestarting(s, startTime))
      rollingRacks: restartedSets.map(s, s.metadata.labels[?'cassandra.datastax.com/rack'].orValue(''))
      updating: holds(datacenter, 'Updating') || (datacenter[0].status.cassandraOperatorProgress or '') == 'Updating'

      # A pod's failure is in the task's status from v1.29. Before, it is in the pod's annotation and the operator's log.
      recorded: cassandraStatus(owner)
      nodes: cassandraPods(owner, pods)
      annotatedErrors: "completed || !started || !perPod ? [] : nodes.errors"
      loggedFailures: "failedJobs.size() > 0 ? cassandraFailures(owner, failedJobs, annotatedErrors) : []"
      lostJobs: "!completed && perPod ? cassandraLostJobs(owner, pods) : []"
      # The operator counts only the pods that exist, so a task on a stopped datacenter succeeds.
      stopped: datacenter[0].spec.stopped or false
      ranOnNoPod: >-
        completed && failure.size() == 0 && (status.succeeded or 0) + failedCount == 0 && !has(status.podStatuses)
        && (command in podCommands || (command == 'restart' && stopped && changedAt(datacenter, 'Stopped') <= endTime))
      whyNoPod: >-
        stopped ? 'CassandraDatacenter ' + home + '/' + target + ' is stopped. Start it, and create the task again.'
          : has(args.rack) || has(args.pod_name) ? 'No pod matched the rack or pod_name in its args. Correct them in a new task.'
          : 'The datacenter had no pods. Create the task again once it has.'
      abandoned: "completed && perPod ? recorded.busy : []"
      leftWorkUndone: completed && (ranOnNoPod || abandoned.size() + recorded.errors.size() > 0)
      # Its calls fail until Cassandra has started, and the pod's own evidence says if that takes too long.
      podIsStarting: (current + unreached).exists(p, cassandraNodeState(p) in ['Pending', 'Ready-to-Start', 'Starting'])
      anyIsStarting: pods.exists(p, cassandraNodeState(p) == 'Starting')
      countOnly: "failureMessage.matches('^$|^[0-9]+ pods failed during processing$|^eventwatch: ')"
      messageIsNews: "!countOnly && !cassandraRepeats(failureMessage, loggedFailures)"
      explained: "recorded.errors.size() + loggedFailures.size() + (messageIsNews ? 1 : 0)"
      advice: >-
        readLogs ? "The operator's log no longer holds the cause, or its pod was not found."
          : "The cause is only in the operator's log: run eventwatch with --read-logs to have it reported."

    active: "!completed || replacing"
    data: {claims: "[home + '/']"}
    failed: failure.size() > 0
    partial: "failure.size() > 0 ? recorded.succeeded : leftWorkUndone"
    start: startTime
    end: endTime
    progress:
      when: started && !completed && runnable && command != 'replacenode' && nodes.total > 0
      done: nodes.done
      total: nodes.total
    parts:
      noun: pod
      forEach: "started && runnable && command != 'refresh' ? cassandraParts(owner, pods, unreached) : []"
      name: ${each.name}
      state: ${each.state}
      start: each.start
      end: each.end
      alike: true
      stallAfter: ${each.limit}
      since: each.since
      about: {like: pods, name: "${each.name}"}
      waitsFor: >-
        ${each.state == 'running'
          ? 'See whether its ' + command + ' job is still at work: kubectl exec -n ' + home + ' ' + each.name
            + ' -c cassandra -- nodetool ' + (command in ['rebuild', 'move'] ? 'netstats' : 'compactionstats')
          : 'cass-operator has not started ' + command + ' on pod ' + each.name + ', whose turn it is. After calls to the '
            + 'management API have failed, it waits up to 17 minutes to try again.'}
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
        part: ${item.metadata.name}
        # The operator starts Cassandra in one pod after another.
        working: cassandraNodeState(item) == 'Ready-to-Start' && anyIsStarting
        log: {sidecars: {cassandra: server-system-logger}, ignore: 'Cli\.java:\d+ - address='}
        evidence:
          - {reasons: [Unhealthy], message: ^Readiness, patience: 5m}  # Cassandra takes minutes to start
          # The probe says only that Cassandra has exited. If its container is killed for that, it counts at once.
          - &liveness {reasons: [Unhealthy], message: "^Liveness.* 500$", patience: 5m, while: cassandraLog.size() == 0}
      current: {like: unready, labels: {}, where: true, forEach: nodes.turn, name: "${each}", required: true}
      # A pass that fails is not saved, so only the log shows that the operator has gone on to the next pod.
      unreached: {like: current, forEach: "cassandraUnreached(owner, pods, operatorLog)", required: false, optional: true}
      startingFirst:
        like: unready
        when: current.exists(p, cassandraNodeState(p) == 'Ready-to-Start')
        where: cassandraNodeState(item) == 'Starting'
      replaced:
        like: current
        forEach: toReplace
        # A new node is not ready until it has streamed its data, which takes hours.
        working: >-
          !(cassandraNodeState(item) in ['Pending', 'Terminating', 'NeverStarted'])
            && (cassandraNodeState(item) != 'Ready-to-Start' || anyIsStarting)
        evidence: [{reasons: [Unhealthy], message: ^Readiness, ignore: true}, *liveness]
      replacedClaim:
        kind: PersistentVolumeClaim
        what: claim of the Cassandra Pod
        namespace: ${home}
        forEach: claimNames(replaced) + toReplace.map(p, 'server-data-' + p)
        name: ${each}
        where: has(item.metadata.deletionTimestamp)
      racks: {like: pods, kind: StatefulSet, what: Cassandra rack}
      shortRack:  # says why a pod is not made anew
        like: racks
        where: >-
          (item.status.replicas or 0) < (item.spec.replicas or 1) && (cassandraRestarting(item, startTime)
            || (command != 'restart' && replacedClaim.size() == 0
              && (nodes.busy + toReplace).exists(p, p.startsWith(item.metadata.name + '-') && !(p in names(pods)))))
      restarting:
        like: unready
        # A fast restart takes a whole rack down, and so first waits for the others.
        where: >-
          !healthy(item) && ((item.metadata.labels['cassandra.datastax.com/rack'] or '') in rollingRacks
            || ((args.fast or false) && !(args.force or false)))
      deletingPods:  # of a crash loop, a single look sees only this: each pod is deleted, and the next one is starting
        like: datacenter
        when: starting.size() + shortRack.size() > 0
        missing: ""
        healthy: true
        evidence:
          - reasons: [DeletingStuckPod, Pod got stuck after Cassandra container terminated]
            hint: >-
              cass-operator deletes such a pod, and Cassandra's log with it.${starting.size() == 0 ? ''
              : ' To see why Cassandra exits, follow its next start: kubectl logs -f -n ' + home + ' ' + names(starting)[0]
                + ' -c server-system-logger'}
          - {ignore: true}
      starting:
        like: unready
        where: >-
          !healthy(item) && (command == 'refresh' || item.metadata.name in (command == 'restart' ? names(restarting)
            : perPod ? nodes.turn + names(unreached + startingFirst) : toReplace))
      ahead:
        kind: CassandraTask
        namespace: ${home}
        labels: {control.k8ssandra.io/status: active}
        fieldSelector: {spec.datacenter.name: ["${target}"]}
        where: (item.spec.concurrencyPolicy or '') != 'Allow' || (owner.spec.concurrencyPolicy or '') != 'Allow'
      earlier: {like: ahead, when: ahead.size() == 0, labels: {control.k8ssandra.io/status: completed}, where: true}
      nearPods: {kind: Pod, what: Cassandra operator, labels: {name: cass-operator}}
      nearChartPods: {like: nearPods, labels: {app.kubernetes.io/name: cass-operator}}
      farPods: {like: nearPods, namespace: "*", when: nearPods.size() + nearChartPods.size() == 0}
      farChartPods: {like: farPods, labels: {app.kubernetes.io/name: cass-operator}}
      deployment: {like: farPods, kind: Deployment, when: "(nearPods + nearChartPods + farPods + farChartPods).size() == 0"}
      chartDeployment: {like: deployment, labels: {app.kubernetes.io/name: cass-operator}}

    logs:
      operatorLog:
        pods: [nearPods, nearChartPods, farPods, farChartPods]
        container: >-
          ${(item.spec.containers.filter(c, c.name in ['manager', 'cass-operator']) + item.spec.containers)[0].name}
        when: "!completed && (started ? runnable : phase == 'Queued' && datacenter.size() > 0)"
        match: {controller: cassandratask, namespace: "${owner.metadata.namespace}", name: "${owner.metadata.name}"}
        part: [Pod.metadata.name, Pod.name, pod]
        about: [pods]
        ignore: unable to fetch CassandraTask|Job failed to|executing the sync task|Failed to drain pod
        where: cassandraBlocks(owner, pods, item, operatorLog) && !(perPod && podIsStarting) && lostJobs.size() == 0
        reason: OperatorError
        message: >-
          ${item.message}${item.error.contains('status code of 400')
            ? '. The pod refuses the request, which cass-operator repeats for ever. Delete this task, and correct its args'
              + (has(args.keyspace_name) ? ': does keyspace ' + args.keyspace_name + ' exist?' : '.') : ''}
      # These calls have no timeout. At the default level, debug, each answer is followed by a line. So debug lines are kept
      # too: without one, a call that was answered may be the last line.
      unansweredCall:
        like: operatorLog
        when: "!completed && started && runnable && perPod"
        errors: calling Management API (jobDetails|features)|isn't complete yet|Starting pod task
        ignore: ^(?!.*(calling Management API (jobDetails|features)|isn't complete yet|Starting pod task))
        supersededBy: ^(?!.*client::callNodeMgmtEndpoint)
        where: >-
          item.message.startsWith('calling') && unansweredCall.exists(line, !line.message.startsWith('calling'))
            && item.time >= recorded.moved && !(item.part in nodes.finished)
            && (nearPods + nearChartPods + farPods + farChartPods).exists(p, healthy(p) && p.metadata.name == item.source)
        reason: OperatorBlocked
        message: >-
          Pod ${item.part} has not answered cass-operator since ${item.time} (${item.message}). That blocks the operator's
          only task worker, and so every task in every namespace. Check the management API on that pod, or restart the pod.
        patience: 2m
      failedJobs:  # up to v1.28
        like: operatorLog
        when: >-
          !completed ? started && runnable && !has(status.podStatuses)
            : failure.size() > 0 && !failureMessage.startsWith('terminal error: ')
              && (failedCount > recorded.errors.size() || recorded.errors.size() == 0)
        ignore: Reconciler error
        fields: {pod: [Pod.metadata.name, Pod.name, pod]}
        final: true
        where: false
      datacenterLog:  # another controller starts the pods, and updates the racks
        like: operatorLog
        when: "started && failure.size() == 0 && command in ['restart', 'refresh', 'replacenode']"
        match: {controller: cassandradatacenter_controller, namespace: "${home}", name: "${target}"}
        ignore: has not caught up yet|no pods were ready to be started|checks failed desired
        where: item.message.startsWith('Reconciler error') && (item.object == {} || healthy(item.object))
        reason: DatacenterError
        message: "cass-operator cannot reconcile CassandraDatacenter ${home}/${target}: ${item.error}"
        patience: 2m
      # The pod is deleted seconds after Cassandra exits. And a node whose streaming has failed runs on, unready.
      cassandraLog:
        pods: starting
        container: >-
          ${(item.spec.containers or []).exists(c, c.name == 'server-system-logger') ? 'server-system-logger' : 'cassandra'}
        when: started && failure.size() == 0 && (!completed || replacing)
        errors: ^WARN.*Some data streaming failed
        ignore: ^(?!ERROR +\[main\]|ERROR.*(?:during bootstrap|Exiting (?:forcefully|due to)|Stream(?:ing error| failed))|WARN.*Some data streaming failed)
        supersededBy: Startup complete|Starting listening for CQL clients
        about: [pods]
        reason: CassandraFailed
        patience: 0s

    phases:
      - {name: Succeeded, idle: true}
      - {name: Failed, when: failure.size() > 0 || leftWorkUndone, since: endTime}
      - &replacing
        name: ReplacingNode
        description: Waiting for the node to be replaced
        when: completed && streaming
        since: endTime
        waitsOn: [replaced, replacedClaim, shortRack, deletingPods]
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
        waitsFor: >-
          The task has not started, and no task is ahead of it.${(nearPods + nearChartPods + farPods + farChartPods).exists(p, healthy(p))
            ? " cass-operator's only task worker may be held up by another task, or it may not watch this namespace." : ''}
      - &restarting
        name: Running
        description: Restarting the pods
        when: command == 'restart' && restarting.size() + restartedSets.size() > 0
        since: startTime
        waitsOn: [restarting, shortRack, deletingPods]
        long: true
      - <<: *restarting
        when: command == 'restart'
        since: newest([startTime, nodes.ready])
        long: false
        waitsFor: No pod is restarting.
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
        waitsFor: cass-operator has to delete the pod and its claims.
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
          cassandra.datastax.com/autoupdate-spec, but no update is under way.
      - name: Running
        description: Running ${command} on each pod
        when: perPod && nodes.turn.size() > 0
        since: startTime
        waitsOn: [current, unreached, startingFirst, shortRack, deletingPods]
        long: true
        frozenAfter: 48h  # only whole pods are counted, and one may compact or stream for a day
      - name: Running
        since: newest([startTime, recorded.moved])
        waitsFor: "${perPod && nodes.total == 0 ? 'No pod is there for this task. ' + whyNoPod : ''}"

    findings:
      - reason: TaskFailedOnPod
        forEach: recorded.errors
        about: {like: pods, name: "${each}"}
        part: ${each}
        message: ${status.podStatuses[each].error or 'The job has failed on this pod, with no error recorded.'}
        since: status.podStatuses[each].completionTime or ''
        bypassed: "!completed"  # the task goes on to the next pod
      - reason: TaskFailedOnPod
        type: log
        forEach: loggedFailures
        about: {like: pods, name: "${each.pod}"}
        part: ${each.pod}
        message: ${each.error}
        since: each.time
        bypassed: "!completed"
      - reason: TaskFailedOnPod
        forEach: annotatedErrors.filter(p, !(p in recorded.errors) && !loggedFailures.exists(f, f.pod == p))
        about: {like: pods, name: "${each}"}
        part: ${each}
        message: The job has failed on this pod. ${advice}
        bypassed: true
      # From v1.29 the operator polls for ever for a job that the restarted pod no longer knows.
      - reason: JobLost
        forEach: lostJobs
        about: {like: pods, name: "${each.pod}"}
        part: ${each.pod}
        since: each.time
        patience: 20s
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
      - {reason: RanOnNoPod, when: ranOnNoPod, message: "The task says that it is complete, but it ran on no pod. ${whyNoPod}"}
      - reason: JobLost
        forEach: abandoned
        about: {like: pods, name: "${each}"}
        part: ${each}
        message: >-
          The task says that it is complete, but pod ${each} went away before its ${command} job had ended.
          ${stopped ? whyNoPod : 'Create the task again.'}

    checks:
      UnknownCommand:
        hopeless: true
        when: "!completed && jobs.size() == 1 && !runnable"
        message: >-
          cass-operator does not know the command "${command}", so this task stays active and blocks those after it.
          Delete it, and use one of: ${commands.sort()}.
      CassandraNotStarted:
        forEach: "started && (!completed || replacing) ? starting.filter(p, cassandraNodeState(p) == 'NeverStarted') : []"
        about: {like: pods, name: "${each.metadata.name}"}
        part: ${each.metadata.name}
        since: changedAt(each, 'Ready')
        patience: default
        message: >-
          Pod ${each.metadata.name} is labelled Started-not-Ready though it has never been ready, so cass-operator does not
          start Cassandra in it. Delete the pod, as the operator will once it has been unready for 10 minutes.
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
