version: 1
name: k8up
description: K8up's backups, restores, checks, prunes and archives, and their schedules
common:
  fields:
    spec: owner.spec or {}
    name: owner.metadata.name
  let:
    ready: condition(owner, 'Ready')
  objects:
    manager: {kind: Pod, what: K8up operator, namespace: "*", labels: {app.kubernetes.io/name: k8up}}
    managerDeployment: {like: manager, kind: Deployment}
owners:
  - apiVersion: k8up.io/v1
    kind: [Backup, Restore, Check, Prune, Archive]
    let:
      completed: condition(owner, 'Completed')
      preBackup: condition(owner, 'PreBackupPodReady')
      preBackupFailed: preBackup.status == 'False' && !(preBackup.reason in ['Waiting', 'Ready', 'Finished'])
      succeeded: completed.status == 'True' && completed.reason == 'Succeeded' && !preBackupFailed
      jobFailed: completed.status == 'True' && completed.reason != 'Succeeded'
      started: holds(owner, 'Progressing') || (owner.status.started or false)
      tookNothing: succeeded && completed.message == 'nothing to backup'
      # K8up ignores these errors of restic's, and calls the run a success.
      lostFiles: restic.filter(e, !e.superseded)
      ahead: runningBackup + runningRestore + runningCheck + runningPrune + runningArchive
    active: "!succeeded"
    failed: jobFailed || preBackupFailed
    partial: >-
      tookNothing || (jobFailed && completed.message.matches('has [1-9][0-9]* succeeded'))
        || (succeeded && lostFiles.size() > 0)
    end: "preBackupFailed ? preBackup.lastTransitionTime : completed.lastTransitionTime"
    operator: &operator [manager, managerDeployment]
    data:
      claims: >-
        owner.kind == 'Backup' ? ['*'] : [owner.metadata.namespace + '/' + (spec.restoreMethod.folder.claimName or '')]
      skips: "${owner.kind == 'Backup' ? k8upSkips(spec, item, [owner], job) : ''}"
      backup: true
      backupKinds: [Backup]
      copies: ["k8upCopies(job, succeeded ? lostFiles : [])", k8upFailedDumps(dumpedPod)]
      copied: k8upHasSnapshot(owner, item, snapshot)
      unverified: Neither a Job of it nor a Snapshot names the claim.
    objects:
      job:
        kind: Job
        what: K8up Job
        ownedBy: owner
        part: "${owner.kind == 'Backup' ? item.metadata.name : ''}"
        required: started && !jobFailed && !succeeded
        log:  # the last line, `unable to start k8up`, often hides restic's error
          errors: '\.stderr\t\S|\tERROR\t|^panic: '
          ignore: 'prometheus send failed|failed to remove stale locks|successfully removed \d+ locks|\tDefining '
      pod: {kind: Pod, ownedBy: job}
      preBackupPod: {kind: Deployment, what: PreBackupPod, ownedBy: owner}
      snapshot: {kind: Snapshot, optional: true}
      dumpedPod:
        kind: Pod
        when: >-
          jobFailed && owner.kind == 'Backup' && job.exists(j, j.metadata.name.endsWith('-prebackup') && holds(j, 'Failed'))
        where: (item.metadata.annotations['k8up.io/backupcommand'] or '') != ''
        optional: true
      # Runs wait for each other by repository, in any namespace.
      runningBackup:
        kind: Backup
        namespace: "*"
        optional: true
        fieldSelector: {status.started: ["true"], status.finished: ["", "false"]}
        where: k8upHoldsUp(item, owner)
      runningRestore: {like: runningBackup, kind: Restore}
      runningCheck: {like: runningBackup, kind: Check}
      runningPrune: {like: runningBackup, kind: Prune}
      runningArchive: {like: runningBackup, kind: Archive}
    logs:
      retries:  # restic's errors have the level INFO
        pods: pod
        when: started && !jobFailed && !succeeded
        errors: 'returned error, retrying|\.restic\.stderr\t.*(Fatal|unable to|failed|request timeout)'
        supersededBy: 'operation successful after|\t(starting backup|backup finished|restore initialised|checking repository|pruning repository)'
        where: >-  # the log of a container that has failed is quoted with its Job
          item.message.matches('returned error, retrying|Fatal|unable to open|request timeout')
            && item.object.size() > 0 && healthy(item.object)
      restic:
        pods: pod
        when: owner.kind in ['Backup', 'Restore'] && !jobFailed && !preBackupFailed
        errors: '\.restore\.restic\.stderr\t.*(Fatal|ignoring error)|Summary: Restored 0 '
        ignore: '\tERROR\t(?!\S+\.progress\t)|^\d{4}/|^panic: '  # of the errors, only those about files
        supersededBy: Starting k8up
        where: false
      locks:
        pods: pod
        when: owner.kind in ['Check', 'Prune'] && !jobFailed
        errors: locks found, retry
        supersededBy: no more locks found
        where: item.message.startsWith('locks found')
        reason: RepositoryLocked
        patience: stall
        message: >-
          It has waited since ${item.since} for a lock on the restic repository, and other runs for that repository
          wait behind it. K8up removes a lock that is 30 minutes old. If no restic is at work there, `restic unlock
          --remove-all` ends the wait now.
      operatorLog:
        pods: manager
        when: "!started && !tookNothing"
        match: {controllerKind: "${owner.kind}", namespace: "${owner.metadata.namespace}", name: "${name}"}
    phases:
      - {name: Completed, idle: true}
      - {name: Completed, when: succeeded, since: completed.lastTransitionTime}
      - {name: Failed, when: jobFailed, since: completed.lastTransitionTime, waitsOn: [job]}
      - name: PreBackup
        description: Starting the PreBackupPods
        when: preBackupFailed || (!started && preBackup.status == 'Unknown')
        since: preBackup.lastTransitionTime
        waitsOn: [preBackupPod]
      - name: Running
        description: Waiting for its Jobs
        when: started || job.size() > 0
        since: changedAt(owner, 'Progressing')
        waitsOn: [job]
        long: true
      - name: Pending
        description: "${ahead.size() > 0 ? 'Queued behind ' + ahead[0].kind + ' ' + names(ahead)[0] : 'Waiting for K8up to start it'}"
        queuedBehind: [runningBackup, runningRestore, runningCheck, runningPrune, runningArchive]
    findings:
      - reason: NothingToBackUp
        when: tookNothing
        message: >-
          K8up found nothing to back up in namespace ${owner.metadata.namespace}, and calls that a success. It takes
          only claims that are Bound, match the Backup's labelSelectors, and are not annotated k8up.io/backup=false.
      - reason: "${owner.kind == 'Backup' ? 'FilesNotBackedUp' : 'FilesNotRestored'}"
        type: log
        when: succeeded && lostFiles.size() > 0
        message: >-
          K8up calls it a success, but ${k8upLostFiles(lostFiles)}${(spec.podSecurityContext.runAsUser or 65532) == 0
          || has(spec.podConfigRef) || !lostFiles.exists(e, e.message.matches('during |permission denied|not permitted')) ? ''
          : '\nIts pod does not run as root. If that is why, set spec.podSecurityContext to a user who owns the files.'}
      - reason: PreBackupPodFailed
        when: preBackupFailed
        summary: preBackup.message.contains('timed out progressing')
        message: ${preBackup.message}
      - reason: NotStarted
        when: ready.status == 'False' && !succeeded && !preBackupFailed
        patience: default
        since: ready.lastTransitionTime
        message: "K8up cannot start it: ${ready.message}"

  - apiVersion: k8up.io/v1
    kind: Schedule
    fields:
      template: spec.backup or {}
    active: false
    recurring: true
    runs: backups
    operator: *operator
    schedule:
      cron: "${ready.status == 'False' ? '' : k8upCron(owner, 'backup')}"
      # A namespace's Schedules share one history limit, so the Backups of one may have displaced all of another's.
      last: "backups.size() > 0 ? '' : newest(otherBackups.map(b, b.metadata.creationTimestamp))"
      others: "ready.status == 'False' ? [] : k8upOtherCrons(owner, checkRuns + pruneRuns + archiveRuns + restoreRuns)"
    data:
      claims: "[has(spec.backup) ? '*' : owner.metadata.namespace + '/']"
      skips: ${k8upSkips(template, item, backups, job)}
      backup: has(spec.backup)
    objects:
      backups: {kind: Backup, ownedBy: owner}
      otherBackups: {kind: Backup, where: "ownerNamed(item, ['Schedule']) != ''"}
      checkRuns: {like: otherBackups, kind: Check, when: has(spec.check)}
      pruneRuns: {like: otherBackups, kind: Prune, when: has(spec.prune)}
      archiveRuns: {like: otherBackups, kind: Archive, when: has(spec.archive)}
      restoreRuns: {like: otherBackups, kind: Restore, when: has(spec.restore)}
      job: {kind: Job, ownedBy: backups, optional: true}
    phases:
      - {name: Scheduled, description: Waiting for the next scheduled time, idle: true}
    findings:
      - reason: InvalidSchedule
        idle: true
        when: ready.status == 'False'
        message: "K8up refuses it: ${ready.message}"
