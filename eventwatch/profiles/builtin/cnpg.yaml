version: 1
name: cnpg
description: CloudNativePG's backups and their schedules, and its Clusters' recovery and WAL archiving
common:
  fields:
    spec: owner.spec or {}
    status: owner.status or {}
    name: owner.metadata.name
    created: owner.metadata.creationTimestamp
    clusterName: spec.cluster.name or name
    method: spec.method or 'barmanObjectStore'
  let:
    needsOperator: true
    barmanPlugin: cnpgBarmanPlugin(cluster)
  objects:
    cluster: {kind: Cluster, name: "${clusterName}"}
    claims: {kind: PersistentVolumeClaim, labels: {cnpg.io/cluster: "${clusterName}"}}
    manager:
      kind: Pod
      what: CloudNativePG operator
      when: needsOperator
      namespace: "*"
      labels: {app.kubernetes.io/name: cloudnative-pg}
    managerDeployment: {like: manager, kind: Deployment}
    plugin: {like: manager, what: Barman Cloud plugin, when: "needsOperator && barmanPlugin.used", labels: {app: barman-cloud}}
    pluginDeployment: {like: plugin, kind: Deployment}
    helmPlugin: {like: plugin, labels: {app.kubernetes.io/name: plugin-barman-cloud}}
    helmPluginDeployment: {like: helmPlugin, kind: Deployment}
owners:
  - apiVersion: postgresql.cnpg.io/v1
    kind: Backup
    fields:
      step: status.phase or 'new'
      error: status.error
      began: status.reconciliationStartedAt or status.startedAt
      ended: status.reconciliationTerminatedAt or status.stoppedAt
    let:
      waiting: step in ['new', 'pending']
      bySnapshot: method == 'volumeSnapshot'
      needsOperator: waiting || (bySnapshot && step != 'failed')  # otherwise the instance does the work
      online: spec.online or cluster[0].spec.backup.volumeSnapshot.online or true
      onlyExitStatus: error.matches('^(rpc error.* desc = )?(exit status [0-9]+)?$')
    active: step != 'completed'
    failed: step == 'failed'
    start: began
    end: ended
    phase: ${step}
    parent: schedule
    operator: &operator [manager, managerDeployment, plugin, pluginDeployment, helmPlugin, helmPluginDeployment]
    data:
      claims: &claims "claims.size() > 0 ? names(claims) : [owner.metadata.namespace + '/']"  # a standby holds the same data
      backup: true
      copied: "!bySnapshot || cnpgSnapshotsKept(owner, snapshot)"
      unverified: Its VolumeSnapshots have been deleted, or are not ready.
    objects:
      schedule: {kind: ScheduledBackup, name: "${owner.metadata.labels['cnpg.io/scheduled-backup'] or ''}"}
      neededCluster:
        like: cluster
        when: step != 'completed' && step != 'failed'
        missing: Create it, or delete this Backup and name another in spec.cluster.name.
      unreadyCluster: {like: cluster, where: "phaseOf(item) != 'Cluster in healthy state'"}
      unarchivedCluster: {like: cluster, when: "!bySnapshot || online", where: "cnpgArchivingFails(item)"}
      instance: {kind: Pod, what: database instance, name: "${status.instanceID.podName or ''}"}
      workingInstance: {like: instance, when: "!bySnapshot || online", required: true}  # an offline snapshot fences it
      snapshot:  # by default it outlives its Backup, whose name may be used again
        kind: VolumeSnapshot
        when: bySnapshot
        labels: {cnpg.io/backupName: "${name}"}
        where: item.metadata.creationTimestamp >= created
      ahead:
        kind: Backup
        fieldSelector:
          spec.cluster.name: ["${clusterName}"]
          status.phase: ["", pending, started, running, finalizing, walArchivingFailing, invalid backup definition]
        where: cnpgIsAhead(item, owner)
      # The backup controller has one worker, which waits nine minutes for a Backup whose Cluster cannot archive.
      anyUnarchivedCluster: {kind: Cluster, when: "step == 'new'", namespace: "*", optional: true, where: "cnpgArchivingFails(item)"}
      holdingWorker:
        kind: Backup
        forEach: anyUnarchivedCluster
        namespace: ${each.metadata.namespace}
        optional: true
        fieldSelector:
          spec.cluster.name: ["${each.metadata.name}"]
          status.phase: [started, running]
        where: (item.spec.method or 'barmanObjectStore') == 'barmanObjectStore'
    logs:
      barman:  # its errors have the level info, and do not name the Backup
        pods: instance
        container: "${method == 'plugin' ? 'plugin-barman-cloud' : 'postgres'}"
        when: >-
          method == 'barmanObjectStore' || (spec.pluginConfiguration.name or '') == 'barman-cloud.cloudnative-pg.io'
        match: {logger: barman-cloud-backup}
        errors: &barmanErrors 'ERROR: |CRITICAL: |error: |Error: '
        ignore: uploading backup\.info file  # it follows the first error, and repeats it
        final: true
        message: "barman-cloud-backup: ${cnpgBarmanError(item.message)}"
      operatorLog:
        pods: manager
        when: needsOperator && step != 'failed'
        match: {controller: backup, namespace: "${owner.metadata.namespace}", name: "${name}"}
        where: unreadyCluster.size() == 0
    phases:
      - when: waiting
        description: "${ahead.size() > 0 ? 'Queued behind Backup ' + names(ahead)[0] : 'Waiting for its Cluster and the operator'}"
        waitsOn: [unreadyCluster]
        queuedBehind: [ahead, holdingWorker]
      - {own: [failed], since: ended, waitsOn: [snapshot]}
      - {own: [walArchivingFailing, invalid backup definition], waitsOn: [unarchivedCluster]}
      - {when: bySnapshot, description: Taking volume snapshots, waitsOn: [snapshot, workingInstance, unarchivedCluster]}
      - {description: Copying the database, since: began, waitsOn: [workingInstance, unarchivedCluster], long: true}
    evidence:
      - {reasons: [FindingCluster], ignore: true}  # neededCluster says it
      - {reasons: [FindingPod, BackupPending], while: "step == 'pending' && unreadyCluster.size() == 0 && ahead.size() == 0", patience: 3m}
    findings:
      - reason: BackupFailed
        when: step == 'failed'
        summary: onlyExitStatus
        message: "${onlyExitStatus ? 'The backup command has failed' + (error == '' ? '.' : ' (' + error + ').') : error}"
      - reason: WalArchivingFailing
        when: step == 'walArchivingFailing'
        message: >-
          It gave up because Cluster ${clusterName} could not archive WAL, and is not tried again. Later Backups of that
          Cluster wait behind it until it is deleted. ${unarchivedCluster.size() > 0 ? 'Repair the archiving, then run'
          : 'Archiving no longer fails. Run'} `kubectl delete -n ${owner.metadata.namespace} backups.postgresql.cnpg.io ${name}`.
      - reason: InvalidDefinition
        when: step == 'invalid backup definition'
        message: "The operator refuses its spec: ${error}"
    checks:
      ReconciliationDisabled:
        when: >-
          step != 'completed' && step != 'failed' && needsOperator
            && (owner.metadata.annotations['cnpg.io/reconciliationLoop'] or '') == 'disabled'
        patience: default
        message: Its annotation cnpg.io/reconciliationLoop is disabled, so the operator ignores it. Remove the annotation.

  - apiVersion: postgresql.cnpg.io/v1
    kind: ScheduledBackup
    fields:
      suspended: spec.suspend or false
      lastRun: status.lastScheduleTime
      checked: status.lastCheckTime
    let:
      # Deleting a Backup leaves its data in the store.
      lastRunGone: lastRun != '' && !backups.exists(b, b.metadata.creationTimestamp >= lastRun)
      stored: "lastRunGone ? cnpgLastBackup(method, cluster, objectStore) : ''"
      # nextScheduleTime is not updated when the cron is edited.
      edited: (owner.metadata.generation or 1) > 1 && (owner.specWritten or '9999') >= checked
    active: false
    recurring: true
    paused: suspended
    lastSuccess: stored
    runs: backups
    operator: *operator
    schedule:
      cron: ${spec.schedule or ''}
      secondsFirst: true
      next: "edited ? '' : (status.nextScheduleTime or '')"
      last: lastRun
      lastRun: "stored == '' ? '' : lastRun"
      keptBy: >-
        ${backups.exists(b, !(phaseOf(b) in ['completed', 'failed']))
        ? 'CloudNativePG makes no Backup for a schedule while an earlier one has not ended.' : ''}
    data:
      claims: *claims
      backup: true
      copied: method != 'volumeSnapshot'
      unverified: Its Backup has been deleted, and nothing shows that the VolumeSnapshots were kept.
    objects:
      backups: {kind: Backup, labels: {cnpg.io/scheduled-backup: "${name}"}}
      objectStore:
        apiVersion: barmancloud.cnpg.io/v1
        kind: ObjectStore
        when: method == 'plugin'
        name: ${barmanPlugin.store}
        optional: true
    phases:
      - {name: Suspended, idle: true, when: suspended}
      - {name: Scheduled, description: Waiting for the next scheduled time, idle: true}
    findings:
      - reason: InvalidDefinition
        idle: true
        when: "!suspended && (status.error or '') != ''"
        message: "It makes no backups: ${status.error}"
      - reason: ClusterNotFound  # otherwise nothing would show it before the first run
        idle: true
        when: "!suspended && backups.size() == 0 && cluster.size() == 0"
        patience: stall
        message: Cluster ${clusterName} does not exist, so there is nothing to back up. Correct spec.cluster.name.

  - apiVersion: postgresql.cnpg.io/v1
    kind: Cluster  # its operation lasts while it is not up, or cannot archive WAL
    fields:
      step: status.phase
      why: status.phaseReason or step
      primaryName: status.currentPrimary
    let:
      barmanPlugin: cnpgBarmanPlugin([owner])
      recovery: has(spec.bootstrap) && has(spec.bootstrap.recovery)
      settled: step == 'Cluster in healthy state'
      bootstrapping: "!settled && primaryName == ''"
      hibernated: (owner.metadata.annotations['cnpg.io/hibernation'] or '') == 'on'
      fenced: "!((owner.metadata.annotations['cnpg.io/fencedInstances'] or '') in ['', '[]'])"
      unarchived: "!hibernated && cnpgArchivingFails(owner)"
      unarchivedSince: changedAt(owner, 'ContinuousArchiving')
      unready: "!settled && !hibernated && !fenced"
      unreadySince: "holds(owner, 'Ready') ? '' : changedAt(owner, 'Ready')"
      needsOperator: unready
      unrecoverable: step.startsWith('Cluster is unrecoverable')
      blocked: step.matches('^(Cluster cannot |Cluster has incomplete|Unable to |Invalid |Not enough disk)')
      retains: barmanPlugin.used || (spec.backup.retentionPolicy or '') != ''
    service: true
    active: unready || unarchived
    failed: unrecoverable && bootstrapping
    start: "unarchived ? unarchivedSince : bootstrapping ? '' : unreadySince"
    end: "settled ? changedAt(owner, 'Ready') : newest(job.map(j, changedAt(j, 'Failed')))"
    operator: *operator
    data:
      claims: *claims
      backup: unarchived  # no backup can be restored past the last WAL file that was archived
    objects:
      job:
        kind: Job
        what: Job that creates an instance
        ownedBy: owner
        where: "!holds(item, 'Complete')"
        log:
          errors: '"level":"error"|"error_severity":"(FATAL|PANIC)"|ERROR: |error: '
          ignore: WAL file \S+ for server \S+ does not exist|DB not available|the database system is  # also in a good recovery
          sidecars: {full-recovery: plugin-barman-cloud, snapshot-recovery: plugin-barman-cloud}
      instance:
        kind: Pod
        what: database instance
        ownedBy: owner
        evidence: [{reasons: [Unhealthy], patience: 5m}]  # PostgreSQL replays WAL before it accepts connections
      primary: {kind: Pod, what: primary instance, name: "${primaryName}"}
      endedBackups: {kind: Backup, fieldSelector: {spec.cluster.name: ["${name}"], status.phase: [completed, failed]}}
      sourceBackup:
        kind: Backup
        when: bootstrapping && job.size() == 0
        name: ${spec.bootstrap.recovery.backup.name or ''}
        missing: The Cluster is to recover from it. Correct spec.bootstrap.recovery.backup.name.
      sourceSnapshot:
        kind: VolumeSnapshot
        when: bootstrapping && job.size() == 0
        forEach: cnpgSourceSnapshots(owner)
        name: ${each}
        missing: The Cluster is to recover from it. Correct spec.bootstrap.recovery.volumeSnapshots.
      objectStore:
        apiVersion: barmancloud.cnpg.io/v1
        kind: ObjectStore
        when: unready || unarchived
        forEach: cnpgObjectStores(owner, bootstrapping)
        name: ${each}
        optional: true
        missing: The Cluster's plugin parameter barmanObjectName names it.
    logs:
      archiver:
        pods: primary
        container: "${barmanPlugin.used && (spec.backup.barmanObjectStore.destinationPath or '') == '' ? 'plugin-barman-cloud' : 'postgres'}"
        when: unarchived
        since: later(unarchivedSince, '-2m')  # the condition follows the error
        forEach: "['barman-cloud-wal-archive', 'barman-cloud-check-wal-archive']"
        match: {logger: "${each}"}
        errors: *barmanErrors
        final: true
        reason: ContinuousArchivingFailing
        message: "WAL archiving fails: ${cnpgBarmanError(item.message)}"
      credentials:
        like: archiver
        when: unarchived && condition(owner, 'ContinuousArchiving').message.contains('cache miss')
        forEach: ""
        match: {msg: while getting backup credentials}
      operatorLog:
        pods: manager
        when: unready && !blocked && !unrecoverable
        match: {controller: cluster, namespace: "${owner.metadata.namespace}", name: "${name}"}
        where: job.size() == 0 && instance.all(p, healthy(p))  # otherwise it only fails to reach them
    phases:
      - {name: Hibernated, idle: true, when: hibernated}
      - {name: Fenced, idle: true, when: fenced}
      - {name: Healthy, idle: true}
      - {name: ArchivingWAL, description: Archiving WAL, when: "!unready", since: unarchivedSince}
      - {name: Blocked, description: "${step}", when: blocked || unrecoverable, waitsOn: [job, instance]}
      - name: WaitingForUser
        description: ${why}
        when: step in ['Waiting for user action', 'Cluster upgrade delayed']
        long: true
        endless: Its update waits for a user's switchover, or for the operator's rollout delay
      - name: "${!bootstrapping ? 'CreatingInstance' : recovery ? 'Recovering' : 'Bootstrapping'}"
        description: ${why}
        when: job.size() > 0
        waitsOn: [job]
        long: true
      - {name: Pending, description: Waiting to create the first instance, when: "step == ''", waitsOn: [sourceBackup, sourceSnapshot]}
      - {name: Starting, description: "${step}", waitsOn: [instance]}
    evidence:
      - {reasons: [ErrorNoBackup], ignore: true}  # sourceBackup says it
      - reasons: [RetentionPolicyFailed]
        idle: true
        while: retains && !hibernated
        since: cnpgRetentionSince(owner, endedBackups)
        hint: >-
          Old backups and WAL files are not being deleted from the store. For barman's error: kubectl logs -n
          ${owner.metadata.namespace} -l cnpg.io/cluster=${name},cnpg.io/podRole=instance -c
          ${barmanPlugin.used ? 'plugin-barman-cloud' : 'postgres'} --tail=-1 | grep barman-cloud-backup-delete
    findings:
      - reason: ContinuousArchivingFailing
        when: unarchived
        summary: true
        patience: default
        since: unarchivedSince
        message: "WAL archiving fails: ${condition(owner, 'ContinuousArchiving').message}."
      - reason: ClusterBlocked
        when: blocked || unrecoverable
        summary: unrecoverable && job.size() > 0
        patience: default
        message: "${step}${why == step ? '.' : ': ' + why}"
      - reason: SourceBackupFailed
        when: "'failed' in phasesOf(sourceBackup)"
        message: Backup ${names(sourceBackup)[0]}, from which it is to recover, has failed. Name one that has completed.
