version: 1
name: velero
description: Velero's backups and restores, their data movers, schedules and repositories
common:
  fields:
    spec: owner.spec or {}
    status: owner.status or {}
    step: status.phase or 'New'
    name: owner.metadata.name
    created: owner.metadata.creationTimestamp
    endTime: status.completionTimestamp
  let:
    label: "name.size() <= 63 ? name : name.substring(0, 57) + sha256(name).substring(0, 6)"  # the name as a label's value
  objects:
    server: {kind: Pod, what: Velero server, labels: {deploy: velero}}
    helmServer: {like: server, labels: {name: velero}}
    deployment:  # Helm names it after the release
      kind: Deployment
      what: Velero server
      where: item.metadata.name == 'velero' || (item.metadata.labels['app.kubernetes.io/name'] or '') == 'velero'
owners:
  - apiVersion: velero.io/v1
    kind: [Backup, Restore]
    fields:
      began: status.startTimestamp or created
      excluded: spec.excludedNamespaces or []
      itemsDone: status.progress.itemsBackedUp or status.progress.itemsRestored or 0
      items: status.progress.totalItems or 0
      errors: status.errors or 0
      snapshotsDone: status.csiVolumeSnapshotsCompleted or 0
      hooksFailed: status.hookStatus.hooksFailed or 0
    let:
      backup: owner.kind == 'Backup'
      restore: owner.kind == 'Restore'
      finalizing: step.startsWith('Finalizing')
      hasRun: "!waiting && step != 'FailedValidation'"
      movers: "backup ? upload + volumeBackup + labelledUpload + labelledVolumeBackup
        : download + volumeRestore + labelledDownload + labelledVolumeRestore"
      targets: veleroRestoredNamespaces(spec, restored)
      uploaded: veleroSourceSnapshots(movers)
      waiting: step in ['New', 'Queued', 'ReadyToStart']
      ahead: runningBackup + startingBackup + runningRestore
      logKeys: "[owner.metadata.namespace + '/' + name, name]"
      logged: "veleroErrors(backup ? backupLog : restoreLog)"
      tookNothing: step == 'Completed' && has(status.progress) && items == 0 && itemsDone == 0
      lostVolumes: veleroFailures(movers, step != 'PartiallyFailed')
      # Velero makes a new request for an expired Backup at each hour, and deletes the earlier ones.
      openDeletions: deletion.filter(d, phaseOf(d) != 'Processed')
      deletionErrors: "openDeletions.size() > 0 ? [] : deletion.map(d, d.?status.errors.orValue([])).flatten()"
      # By then Velero has given up on all that does not show its progress.
      timeout: newest([later(began, '4h'), later(began, (spec.itemOperationTimeout or '0s'))])
    active: "!(step in ['Completed', 'Deleting'])"
    failed: step in ['FailedValidation', 'Failed']
    partial: step == 'PartiallyFailed' || (step == 'Completed' && errors > 0) || tookNothing
    canceled: step == 'Deleting'  # it no longer counts as its schedule's success
    imported: >-  # synced from the bucket, with the annotations of the server that ran it
      endTime != '' && later(endTime, '5s') < created
        && (owner.metadata.annotations['velero.io/source-cluster-k8s-gitversion'] or '') != ''
    start: status.startTimestamp or ''
    end: endTime
    phase: ${step}
    parent: schedule
    operator: [server, helmServer, deployment]
    data:
      namespaces: "backup ? veleroNamespaces(spec) : targets"
      exceptNamespaces: excluded
      skips: "${backup ? veleroSkips(spec, status, item) : ''}"
      reads: [pods, volume, namespace]
      backup: true
      backupKinds: [Backup]
      copies:
        - veleroCopies(upload)
        - veleroCopies(volumeBackup)
        - "upload.size() > 0 ? [] : veleroCopies(labelledUpload)"
        - "volumeBackup.size() > 0 ? [] : veleroCopies(labelledVolumeBackup)"
        - veleroCopies(snapshot)
      # Velero deletes its VolumeSnapshots when the Backup ends, and leaves only a count.
      copied: veleroTakesCsiSnapshot(spec, item)
      copiedCount: "snapshotsDone < (status.csiVolumeSnapshotsAttempted or 0) ? 0 : snapshotsDone"
      unverified: ${veleroUnverified(spec, status, item)}
      onlyCopiesFailed: tookNothing || veleroOnlyMoversFailed(status, movers)
      expires: veleroExpiry(owner)
      apiGroups: [oadp.openshift.io]
    progress: {done: itemsDone, total: items, when: "items > 0 && !step.startsWith('WaitingForPluginOperations')"}
    parts:  # a snapshot that has not been moved is deleted as the Backup completes
      noun: volume
      forEach: "veleroParts(owner, movers, step in ['Completed', 'Deleting'] ? [] : snapshot)"
      name: ${each.name}
      state: ${each.state}
      doing: ${each.doing}
      step: ${each.step}
      percent: each.percent
      start: each.start
      end: each.end
    objects:
      schedule: {kind: Schedule, when: backup, name: "${owner.metadata.labels['velero.io/schedule-name'] or ''}"}
      restored: {kind: Backup, name: "${spec.backupName or ''}"}
      location: {kind: BackupStorageLocation, name: "${spec.storageLocation or restored[0].spec.storageLocation or ''}"}
      snapshot:  # in the claims' namespaces, with no owner. Once a DataUpload names it, it is for that to report
        kind: VolumeSnapshot
        when: backup
        namespace: "*"
        labels: {velero.io/backup-name: "${label}"}
        part: ${veleroVolume(item)}
        where: >-
          item.metadata.namespace != owner.metadata.namespace
            && !(item.metadata.namespace + '/' + item.metadata.name in uploaded)
      upload:
        apiVersion: velero.io/v2alpha1
        kind: DataUpload
        when: backup
        ownedBy: owner
        part: ${veleroVolume(item)}
        progress:
          <<: &bytes {done: item.status.progress.bytesDone or 0, total: item.status.progress.totalBytes or 0}
          percent: >-
            phaseOf(item) in ['Completed', 'Failed', 'Canceled'] ? '100' : (item.status.progress.totalBytes or 0) == 0 ? '0' : ''
      download: {like: upload, kind: DataDownload, when: restore}
      volumeBackup: {like: upload, apiVersion: velero.io/v1, kind: PodVolumeBackup}
      volumeRestore: {like: download, apiVersion: velero.io/v1, kind: PodVolumeRestore}
      labelledUpload: {like: upload, ownedBy: "", labels: &ofBackup {velero.io/backup-uid: "${owner.metadata.uid}"}}
      labelledDownload: {like: download, ownedBy: "", labels: &ofRestore {velero.io/restore-uid: "${owner.metadata.uid}"}}
      labelledVolumeBackup: {like: volumeBackup, ownedBy: "", labels: *ofBackup}
      labelledVolumeRestore: {like: volumeRestore, ownedBy: "", labels: *ofRestore}
      runningBackup: {kind: Backup, when: backup, fieldSelector: {status.phase: [InProgress]}}
      startingBackup: {like: runningBackup, when: "step == 'Queued'", fieldSelector: {status.phase: [ReadyToStart]}}
      runningRestore: {like: runningBackup, kind: Restore, when: restore}
      serverElsewhere: {like: server, when: (server + helmServer + deployment).size() == 0, namespace: "*", optional: true}
      brokenRepository: &brokenRepository  # Velero then makes no data mover for the namespace
        apiVersion: velero.io/v1
        kind: BackupRepository
        optional: true
        when: >-
          (step.endsWith('PartiallyFailed') || step == 'InProgress') && (logged != '' ? logged.contains('repository')
            : step != 'InProgress' && movers.size() == 0 && ((spec.defaultVolumesToFsBackup or false) || (spec.snapshotMoveData or false)))
        fieldSelector: {status.phase: [NotReady]}
        where: >-
          (item.status.message or '') != '' && (logged != '' ? logged.contains(item.status.message)
            : (item.spec.backupStorageLocation or '') == (spec.storageLocation or '')
              && veleroIncludes(veleroNamespaces(spec), excluded, (item.spec.volumeNamespace or '')))
      deletion: {kind: DeleteBackupRequest, when: "step == 'Deleting'", labels: {velero.io/backup-name: "${label}"}}
      hookPod:  # a Restore waits for such a pod to start, with no timeout unless the hook has one
        <<: &restoredObject {namespace: "*", labels: {velero.io/restore-name: "${label}"}}
        kind: Pod
        what: restored Pod that has a hook
        when: restore && finalizing
        where: >-  # a claim whose download has failed stays Pending, which is only the effect
          phaseOf(item) != 'Succeeded' && !healthy(item) && veleroHasHook(spec, item)
            && !(condition(item, 'PodScheduled').status == 'False' && 'Failed' in phasesOf(movers))
        evidence: [{reasons: [Failed, CreateContainerConfigError, ErrImagePull], patience: default}]  # it may still be getting what it needs
      restoredClaim:  # and for a claim that is made from a CSI snapshot, to patch its volume
        kind: PersistentVolumeClaim
        what: restored PVC
        when: restore && (finalizing || step == 'PartiallyFailed') && movers.size() == 0
        namespace: "*"
        labels: {velero.io/restore-name: "${label}", velero.io/volume-snapshot-name: "*"}
        where: phaseOf(item) != 'Bound'
      restoredSnapshot:  # before v1.13, which added hookStatus, a Restore completes without waiting for these
        <<: *restoredObject
        kind: VolumeSnapshot
        what: restored VolumeSnapshot
        when: restore && step == 'Completed' && !has(status.hookStatus)
        where: "!healthy(item) && item.?status.error.message.orValue('') != ''"
      terminatingNamespace:
        kind: Namespace
        when: "restore && (step == 'InProgress' ? items == 0 || itemsDone < items : step.endsWith('PartiallyFailed'))"
        # Which namespaces a backup of all of them holds is only in the bucket. One that blocks at once is likely to be it.
        where: >-
          has(item.metadata.deletionTimestamp) && (endTime == '' || item.metadata.deletionTimestamp <= endTime)
            && (items == 0 || targets != ['*'])
            && veleroIncludes(targets, excluded, item.metadata.name)
    logs:
      backupLog:  # every line of level error is counted in status.errors, and nothing is tried again
        <<: &serverLog {pods: [server, helmServer], forEach: logKeys, match: {backup: "${each}"}}
        when: backup && hasRun
        errors: 'msg="stderr: [^"]'
        ignore: " controller=(backup-|gc|download)|while scanning std"  # these are not counted; the last is a plugin's exit
        final: true
        quote: [name, pod, hookPhase, hookContainer]
        where: false  # PartiallyFailed quotes them
      restoreLog: {like: backupLog, when: restore && hasRun, match: {restore: "${each}"}}
      backupHook:
        <<: *serverLog
        when: backup && step == 'InProgress'
        errors: msg="running exec hook"
        supersededBy: 'msg="(stdout: |Error executing hook)'
        quote: [pod, hookPhase, hookContainer, hookTimeout]
        where: item.error == 'running exec hook'
        reason: HookRunning
        patience: stall
        message: >-
          A hook has not returned since ${item.since}, and Velero waits for it until its timeout. End its command in the pod.
          The server's log says: ${item.message}
      restoreHook: {like: backupHook, when: restore && !waiting && !has(status.completionTimestamp), match: {restore: "${each}"}}
      backupRetries:  # the controllers of these phases try again for ever, so an error that holds them up repeats
        <<: *serverLog
        when: backup && step in ['WaitingForPluginOperations', 'Finalizing']
        ignore: while scanning std
        where: "item.time > later(item.since, '5s') && !('Unavailable' in phasesOf(location))"
      restoreRetries: {like: backupRetries, when: "restore && step in ['WaitingForPluginOperations', 'Finalizing']", match: {restore: "${each}"}}
    phases:
      - own: [Deleting]
        idle: true
        short: true
        when: deletionErrors.size() == 0
        since: newest(deletion.map(d, d.metadata.creationTimestamp))
        waitsFor: >-
          Its deletion has not ended. ${openDeletions.size() > 0 ? 'Velero has not finished DeleteBackupRequest ' + names(openDeletions)[0]
          : 'No DeleteBackupRequest for it is under way'}. `velero backup delete ${name}` starts it again.
      - when: waiting
        description: "${ahead.size() > 0 ? 'Queued behind ' + owner.kind + ' ' + names(ahead)[0] : 'Waiting for Velero to take it up'}"
        queuedBehind: [runningBackup, startingBackup, runningRestore]
        waitsFor: >-
          ${ahead.size() > 0 ? ''
          : serverElsewhere.size() > 0 ? 'No Velero server is in namespace ' + owner.metadata.namespace + ', and a server reads only its own. '
            + 'Create the ' + owner.kind + ' in namespace ' + serverElsewhere[0].metadata.namespace + '.'
          : 'No ' + owner.kind + ' is in progress, and the Velero server has not taken it up.'}
      - own: [FailedValidation]
      - own: [PartiallyFailed, Failed, Completed]
        since: endTime
        waitsOn: &work [snapshot, upload, download, volumeBackup, volumeRestore, hookPod, restoredClaim,
                        labelledUpload, labelledDownload, labelledVolumeBackup, labelledVolumeRestore]
      - {own: [InProgress], when: itemsDone < items, since: began, waitsOn: *work, long: true}
      - {until: timeout, since: "step == 'InProgress' ? began : ''", waitsOn: *work, long: true}
      - since: newest([timeout, veleroLastEnd(movers)])
        waitsOn: *work
        waitsFor: >-
          It began at ${began} and has outlasted Velero's timeout, with no item or data mover under way. Read the Velero
          server's log; restarting the server ends a ${owner.kind} that is InProgress.
    findings:
      - &invalid {reason: ValidationFailed, forEach: "status.validationErrors or []", slot: "${each}", message: "${each}"}
      - reason: VeleroError
        when: (status.failureReason or '') != '' || (step == 'Failed' && logged != '')
        message: ${status.failureReason or logged}
      - &repositoryNotReady
        reason: RepositoryNotReady
        forEach: brokenRepository
        about: {like: brokenRepository, name: "${each.metadata.name}", shared: true}
        message: "No volume of namespace ${each.spec.volumeNamespace or ''} can be copied to or from it: ${each.status.message}"
      - reason: PartiallyFailed  # the status has only counts. Once it has ended, a mover's cause is added to this
        when: step.endsWith('PartiallyFailed') || (step == 'Completed' && errors > 0)
        summary: logged == '' || lostVolumes != ''
        bypassed: "!(step in ['PartiallyFailed', 'Completed'])"
        message: >-
          Velero counts ${errors} ${errors == 1 ? 'error' : 'errors'}${hooksFailed == 0 ? ''
          : ' and ' + string(hooksFailed) + (hooksFailed == 1 ? ' failed hook' : ' failed hooks')}, which `velero
          ${owner.kind.lowerAscii()} logs ${name}` shows.${lostVolumes}${logged == '' || (lostVolumes != ''
          && veleroOnlyMoversFailed(status, movers)) ? '' : '\n' + logged}
      - reason: PartiallyFailed  # the count is written only when all items are done, which may take hours
        when: backup && step == 'InProgress' && logged != '' && lostVolumes == ''
        patience: default
        bypassed: true
        message: "It goes on, and will end as PartiallyFailed.\n${logged}"
      - reason: NothingCopied
        when: tookNothing
        message: It is Completed with 0 items. Check its includedNamespaces, label selector and resource filters.
      - reason: NamespaceTerminating
        forEach: terminatingNamespace
        about: {like: terminatingNamespace, name: "${each.metadata.name}"}
        patience: default
        since: newest([each.metadata.deletionTimestamp, began])
        message: >-
          Namespace ${each.metadata.name} is being deleted, and Velero waits for it to go before it restores into it.
          `kubectl describe namespace ${each.metadata.name}` names what is left in it, and the finalizers that hold that.
      - reason: RestoredSnapshotUnusable
        idle: true
        until: "backup ? '' : later(endTime, '24h')"
        forEach: restoredSnapshot
        about: {like: restoredSnapshot, namespace: "${each.metadata.namespace}", name: "${each.metadata.name}"}
        patience: default
        since: endTime
        message: "The Restore has completed, but no claim can be made from this snapshot: ${each.status.error.message}"
      - reason: DeletionFailed
        idle: true
        when: step == 'Deleting' && deletionErrors.size() > 0
        message: "It stays Deleting: ${deletionErrors[0]}. Fix that, and run `velero backup delete ${name}` again."
      - &unavailable
        reason: StorageLocationUnavailable
        forEach: location
        when: phaseOf(each) == 'Unavailable'
        about: {apiVersion: velero.io/v1, kind: BackupStorageLocation, name: "${each.metadata.name}", shared: true}
        message: ${each.status.message or 'Velero cannot reach this storage location.'}
        patience: default

  - apiVersion: velero.io/v2alpha1
    kind: [DataUpload, DataDownload]
    fields:
      message: status.message
      accepted: status.acceptedTimestamp or created
      startTime: status.startTimestamp
      node: spec.node or status.node or pod[0].spec.nodeName or workload[0].spec.nodeName or status.acceptedByNode
    let:
      podVolume: owner.kind.startsWith('PodVolume')
      # By a user, or with its Backup. Velero also cancels one whose pod has failed or cannot be pulled, but then it says so.
      stopped: >-
        (spec.cancel or false)
          && (message == '' || message.contains('during the velero server starting') || has(owner.metadata.deletionTimestamp))
      canceledOnPurpose: step == 'Canceled' && stopped
      unconsumed: >-
        step in ['Accepted', 'Failed', 'Canceled'] && claim.size() == 0
          && (targetClass[0].volumeBindingMode or '') == 'WaitForFirstConsumer' && phaseOf(target[0]) != 'Bound'
          && (target[0].metadata.annotations['volume.kubernetes.io/selected-node'] or '') == ''
      noConsumer: >-
        !unconsumed || consumer.size() > 0 ? '' : 'The StorageClass of claim ' + spec.targetVolume.pvc
          + ' binds at WaitForFirstConsumer, and no pod mounts the claim. Restore its workload too, or start a pod that mounts it.'
      preparing: preparingUpload.size() + preparingDownload.size()
      unsuccessful: step in ['Failed', 'Canceled']
      # The cluster does not date the end of the mover ahead, so an empty queue is given this long.
      queueDeadline: later(accepted, '30m')
    active: step != 'Completed' && !canceledOnPurpose
    failed: unsuccessful && !canceledOnPurpose
    canceled: canceledOnPurpose
    # One that ends before it moves data is given its end as its start.
    start: "has(status.acceptedTimestamp) ? accepted : startTime != endTime ? startTime : ''"
    end: "step == 'Failed' ? (status.completionTimestamp or owner.specWritten) : endTime"  # a timeout sets no end
    phase: ${step}
    operator: [agent]
    data:
      claims: veleroClaims(owner)
      temporaryClaims: [{ownerKinds: [DataUpload, DataDownload]}]
    progress: {<<: *bytes, when: "step == 'InProgress' && !('Succeeded' in phasesOf(pod))"}
    objects:
      location:
        apiVersion: velero.io/v1
        kind: BackupStorageLocation
        when: step in ['InProgress', 'Failed', 'Canceled'] && !stopped && !message.startsWith('timeout on preparing')
        name: ${spec.backupStorageLocation or ''}
      agent:
        kind: Pod
        what: Velero node-agent
        when: node != ''
        fieldSelector: {metadata.labels.name: &agents [node-agent, node-agent-windows, restic], spec.nodeName: ["${node}"]}
      idleAgent:
        like: agent
        what: node-agent Pod
        when: node != '' && !anyHealthy(agent)
        required: podVolume && (refusedAgents + unscheduledAgents).size() == 0
        absent: >-
          ${agentSet.size() > 0 ? 'Change the nodeSelector or the tolerations of DaemonSet ' + names(agentSet)[0]
          : 'Install the node-agent in namespace ' + owner.metadata.namespace}, and let it run on Node ${node}.
      agentSet:
        kind: DaemonSet
        what: node-agent DaemonSet
        when: "podVolume ? node != '' && agent.size() == 0 : anyAgent.size() + preparing == 0"
        optional: true
        fieldSelector: {metadata.name: *agents}
      refusedAgents: {like: agentSet, where: (item.status.currentNumberScheduled or 0) < (item.status.desiredNumberScheduled or 0)}
      unscheduledAgents:
        like: agent
        what: node-agent Pod
        when: podVolume && agentSet.size() > 0
        fieldSelector: {metadata.labels.name: *agents, spec.nodeName: [""]}
      copyingAgent:  # before v1.17 it copies a pod volume itself
        like: agent
        what: node-agent Pod
        when: podVolume && node != '' && !has(status.acceptedTimestamp) && pod.size() == 0
      anyAgent:  # any node's agent takes up a data mover
        kind: Pod
        when: "!podVolume && preparing == 0"
        fieldSelector: {metadata.labels.name: *agents}
      idleAgents:
        like: anyAgent
        what: node-agent Pod
        when: "!podVolume && preparing == 0 && !anyHealthy(anyAgent)"
        required: refusedAgents.size() == 0
        absent: >-
          ${agentSet.size() > 0 ? 'Change the nodeSelector or the tolerations of DaemonSet ' + names(agentSet)[0] + ', which fits no Node'
          : 'Install the node-agent in namespace ' + owner.metadata.namespace}.
      workload:
        kind: Pod
        when: owner.kind == 'PodVolumeRestore'
        namespace: ${spec.pod.namespace or ''}
        name: ${spec.pod.name or ''}
      startingWorkload:  # the restore begins once this pod's init container restore-wait runs
        like: workload
        what: Pod whose volume is copied
        where: "!healthy(item) && !veleroAwaitsRestore(item)"
      endedWorkload:
        like: workload
        what: Pod whose volume is copied
        when: owner.kind == 'PodVolumeBackup' && step == 'Failed' && message.matches('(?i)(volume|matching|host) path')
        where: phaseOf(item) != 'Running'
      brokenRepository:
        <<: *brokenRepository
        when: step == 'Failed' && message.contains('repository is not ready')
        where: (item.status.message or '') != '' && message.contains(item.status.message)
      sourceSnapshot:
        kind: VolumeSnapshot
        what: source snapshot
        namespace: ${spec.sourceNamespace or ''}
        name: ${spec.csiSnapshot.volumeSnapshot or ''}
        where: "!has(item.metadata.deletionTimestamp)"
      snapshot: {kind: VolumeSnapshot, what: mover's snapshot, when: "owner.kind == 'DataUpload'", name: "${name}"}
      claim: {kind: PersistentVolumeClaim, what: mover's PVC, when: "!podVolume", name: "${name}"}
      pod:  # before v1.17 a pod volume has none, and is never Accepted
        kind: Pod
        what: mover Pod
        name: ${name}
        required: step in ['Prepared', 'InProgress'] && (!podVolume || has(status.acceptedTimestamp))
        evidence: [{reasons: [ContainerFailed], message: data path is canceled, ignore: true}]  # an effect, whatever canceled it
      # Pending until the end, by design
      target: {kind: PersistentVolumeClaim, namespace: "${spec.targetVolume.namespace or ''}", name: "${spec.targetVolume.pvc or ''}"}
      neededTarget:
        like: target
        when: step in ['New', 'Accepted']
        missing: The restore has to create it before its data can be downloaded.
      targetClass: {kind: StorageClass, name: "${target[0].spec.storageClassName or ''}"}
      consumer:  # with a class that binds late, nothing is created until this pod has a Node
        kind: Pod
        what: restored Pod that mounts the claim
        when: unconsumed
        namespace: ${spec.targetVolume.namespace}
        mounts: ${spec.targetVolume.pvc}
        required: true
      preparingUpload: {apiVersion: velero.io/v2alpha1, kind: DataUpload, when: "!podVolume", fieldSelector: {status.phase: [Accepted, Prepared]}}
      preparingDownload: {like: preparingUpload, kind: DataDownload}
      upload: {apiVersion: velero.io/v2alpha1, kind: DataUpload, fieldSelector: {status.phase: [InProgress], status.node: ["${node}", ""]}}
      download: {like: upload, kind: DataDownload}
      volumeRestore: {like: upload, apiVersion: velero.io/v1, kind: PodVolumeRestore}
      volumeBackup: {like: volumeRestore, kind: PodVolumeBackup, fieldSelector: {status.phase: [InProgress], spec.node: ["${node}"]}}
    logs:
      moverLog:  # kopia's errors have the level warning. It goes on after them, and the copy fails in the end
        pods: pod
        when: step in ['InProgress', 'Failed', 'Canceled']
        errors: async write error|despite \d+ retries
        ignore: data path is canceled
        final: true
    phases:
      - &new
        own: [New]
        description: Waiting for a node-agent
        waitsOn: [idleAgent, idleAgents, refusedAgents, unscheduledAgents, startingWorkload]
        queuedBehind: [upload, download, volumeBackup, volumeRestore, preparingUpload, preparingDownload]
        waitsFor: &untaken >-
          ${step == 'New' && (podVolume ? node != '' && agent.size() == 0 : anyAgent.size() + preparing == 0)
            ? ''
            : anyHealthy(workload) ? 'The restored Pod runs without the init container restore-wait, so it cannot begin.'
            : 'No other mover is ahead of it' + (node != '' ? ' on Node ' + node : '') + '.'}
        until: queueDeadline
        long: true
      - {<<: *new, until: "", long: false}
      - own: [Accepted]
        description: Preparing the mover pod
        since: status.acceptedTimestamp or ''
        waitsOn: [pod, claim, snapshot, sourceSnapshot, consumer]
        waitsFor: ${noConsumer}
      - &prepared
        own: [Prepared]
        description: Waiting for its turn on the node
        waitsOn: [pod, idleAgent]
        queuedBehind: [upload, download, volumeBackup, volumeRestore]
        until: queueDeadline
        long: true
      - {<<: *prepared, until: "", long: false, waitsFor: *untaken}
      - own: [InProgress]
        description: Moving data
        since: startTime
        waitsOn: [pod, copyingAgent]
        long: true
      - {own: [Canceling], when: stopped}  # its pod exits with an error, which is only the effect
      - since: endTime
        waitsOn: [pod, claim, snapshot, sourceSnapshot, consumer]
    evidence:
      - {reasons: [Data-Path-Failed], normal: true}
    findings:
      - reason: DataMoverFailed
        twin: Data-Path-Failed
        when: unsuccessful
        message: >-
          ${message.trim().endsWith('failed:') ? message.trim() + ' its pod left no message, as when it is killed or deleted.'
          : message != '' ? message
          : step == 'Failed' ? 'It ended as Failed, with no message.'
          : 'It ended as Canceled, with no message, as a mover does when its writes to the object store keep failing.'}
      - reason: SourcePodEnded
        forEach: endedWorkload
        about: {like: endedWorkload}
        message: >-
          Pod ${spec.pod.namespace}/${spec.pod.name} ${phaseOf(each) == 'Pending' ? 'is not running' : 'has ended'}
          (${phaseOf(each)}), so its volume ${spec.volume or ''} is not mounted and cannot be copied.
          ${phaseOf(each) == 'Pending' ? 'Get it running' : 'Delete the pod'}, or leave the volume out with
          backup.velero.io/backup-volumes-excludes.
      - reason: ClaimHasNoConsumer
        when: step == 'Failed' && message.contains('PVC consumed') && noConsumer != ''
        about: {like: target}
        message: ${noConsumer}
      - *repositoryNotReady
      - *unavailable
    checks:
      RestoredPodGone:  # a successor of the same name runs without waiting for its volumes
        when: >-
          owner.kind == 'PodVolumeRestore' && step == 'New' && (spec.pod.name or '') != ''
            && workload.all(p, healthy(p) && !((spec.pod.uid or '') in ['', p.metadata.uid]))
        about: {like: workload, what: restored Pod}
        patience: 2s  # the watch of pods may be behind
        message: >-
          The restored Pod ${spec.pod.namespace}/${spec.pod.name} was deleted before its volume ${spec.volume or ''} was
          filled, and Velero waits for it until its timeout. Restore again, and keep the pod's controller from replacing it.

  - like: DataUpload
    apiVersion: velero.io/v1
    kind: [PodVolumeBackup, PodVolumeRestore]

  - apiVersion: velero.io/v1
    kind: Schedule
    fields:
      template: spec.template or {}
    active: false
    recurring: true
    paused: spec.paused or false
    runs: backups
    data:
      namespaces: veleroNamespaces(template)
      exceptNamespaces: template.excludedNamespaces or []
      skips: ${veleroSkips(template, status, item)}
      reads: [pods, volume, namespace]
      backup: true
    operator: [server, helmServer, deployment]
    schedule:
      cron: "${step == 'FailedValidation' ? '' : (spec.schedule or '')}"
      last: newest([(status.lastBackup or ''), (status.lastSkipped or '')])
      lastRun: status.lastBackup or ''
      gone: has expired (its ttl is ${template.ttl or "Velero's default"}) or has been deleted
    objects:
      backups: {kind: Backup, labels: {velero.io/schedule-name: "${name}"}}
      location:
        kind: BackupStorageLocation
        when: "!(spec.paused or false)"
        where: "has(template.storageLocation) ? item.metadata.name == template.storageLocation : (item.spec.default or false)"
      anyLocation: {kind: BackupStorageLocation}
    phases:
      - {name: "${(spec.paused or false) ? 'Paused' : step}", idle: true}
    findings:
      - {<<: *invalid, when: step == 'FailedValidation', idle: true, message: "It makes no backups: ${each}"}
      - {<<: *unavailable, idle: true}  # its next run would fail validation
      - reason: BackupStorageLocationNotFound
        idle: true
        when: "has(template.storageLocation) && !(spec.paused or false) && location.size() == 0 && anyLocation.size() > 0"
        patience: default
        message: >-
          Its next backup will fail: BackupStorageLocation ${template.storageLocation or ''} does not exist.
          Set spec.template.storageLocation to one of ${names(anyLocation)}.

  - apiVersion: velero.io/v1
    kind: BackupRepository  # its operation is its maintenance, which is tried again until it succeeds
    fields:
      result: status.recentMaintenance[-1].result
      failure: status.recentMaintenance[-1].message
    active: result == 'Failed' || job.size() > 0
    recurring: true
    start: later((status.lastMaintenanceTime or ''), (spec.maintenanceFrequency or '0s'))
    operator: [server, helmServer, deployment]
    objects:
      job:
        kind: Job
        what: maintenance Job
        labels: {velero.io/repo-name: "${label}"}
        where: "!holds(item, 'Complete') && item.metadata.creationTimestamp >= (status.lastMaintenanceTime or '')"
        slot: maintenance
    phases:
      - {name: "${step}", idle: true}
      - {name: Maintenance, waitsOn: [job], long: true}
    findings:
      - reason: MaintenanceFailed
        when: result == 'Failed' && (failure != '' || job.size() == 0)
        slot: maintenance
        twin: ContainerFailed
        attempt: true
        message: "Its maintenance has failed: ${failure or 'Velero has kept neither a message nor the Job.'}"
      - reason: RepositoryNotReady  # Velero connects again every five minutes, and so after each change of the location
        idle: true
        when: step == 'NotReady' && !(status.message or '').startsWith('re-establish')
        patience: 6m
        about: {kind: BackupRepository, name: "${name}", shared: true}
        message: "No volume of namespace ${spec.volumeNamespace or ''} can be copied to or from it: ${status.message or ''}"
