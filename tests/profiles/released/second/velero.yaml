version: 1
name: velero
description: Velero's backups and restores, their data movers and their schedules
common:
  fields:
    spec: owner.spec or {}
    status: owner.status or {}
    step: status.phase or 'New'
    name: owner.metadata.name
    created: owner.metadata.creationTimestamp
    endTime: status.completionTimestamp
  objects:
    server: {kind: Pod, what: Velero server, labels: {deploy: velero}}
    helmServer: {like: server, labels: {name: velero}}
    deployment: {kind: Deployment, what: Velero server, name: velero}
owners:
  - apiVersion: velero.io/v1
    kind: [Backup, Restore]
    fields:
      began: status.startTimestamp or created
      itemsDone: status.progress.itemsBackedUp or status.progress.itemsRestored or 0
      items: status.progress.totalItems or 0
    let:
      backup: owner.kind == 'Backup'
      label: "name.size() <= 63 ? name : name.substring(0, 57) + sha256(name).substring(0, 6)"
      movers: "backup ? upload + volumeBackup + labelledUpload + labelledVolumeBackup
        : download + volumeRestore + labelledDownload + labelledVolumeRestore"
      uploaded: veleroSourceSnapshots(movers)
      # By then Velero has given up on all that does not show its progress.
      timeout: newest([later(began, '4h'), later(began, (spec.itemOperationTimeout or '0s'))])
    active: "!(step in ['Completed', 'Deleting'])"
    failed: step in ['FailedValidation', 'Failed']
    partial: step == 'PartiallyFailed'
    canceled: step == 'Deleting'  # it no longer counts as its schedule's success
    start: status.startTimestamp or ''
    end: endTime
    phase: ${step}
    parent: schedule
    operator: [server, helmServer, deployment]
    progress: {done: itemsDone, total: items, when: "items > 0 && !step.startsWith('WaitingForPluginOperations')"}
    objects:
      schedule: {kind: Schedule, when: backup, name: "${owner.metadata.labels['velero.io/schedule-name'] or ''}"}
      restored: {kind: Backup, name: "${spec.backupName or ''}"}
      location: {kind: BackupStorageLocation, name: "${spec.storageLocation or restored[0].spec.storageLocation or ''}"}
      snapshot:  # in the claims' namespaces, with no owner. Once a DataUpload names it, it is for that to report
        kind: VolumeSnapshot
        when: backup
        namespace: "*"
        labels: {velero.io/backup-name: "${label}"}
        where: >-
          item.metadata.namespace != owner.metadata.namespace
            && !(item.metadata.namespace + '/' + item.metadata.name in uploaded)
      upload:
        apiVersion: velero.io/v2alpha1
        kind: DataUpload
        when: backup
        ownedBy: owner
        progress:
          <<: &bytes {done: item.status.progress.bytesDone or 0, total: item.status.progress.totalBytes or 0}
          percent: >-
            phaseOf(item) in ['Completed', 'Failed', 'Canceled'] ? '100' : (item.status.progress.totalBytes or 0) == 0 ? '0' : ''
      download: {like: upload, kind: DataDownload, when: "!backup"}
      volumeBackup: {like: upload, apiVersion: velero.io/v1, kind: PodVolumeBackup}
      volumeRestore: {like: download, apiVersion: velero.io/v1, kind: PodVolumeRestore}
      labelledUpload: {like: upload, ownedBy: "", labels: &ofBackup {velero.io/backup-uid: "${owner.metadata.uid}"}}
      labelledDownload: {like: download, ownedBy: "", labels: &ofRestore {velero.io/restore-uid: "${owner.metadata.uid}"}}
      labelledVolumeBackup: {like: volumeBackup, ownedBy: "", labels: *ofBackup}
      labelledVolumeRestore: {like: volumeRestore, ownedBy: "", labels: *ofRestore}
      runningBackup: {kind: Backup, when: backup, fieldSelector: {status.phase: [InProgress]}}
      runningRestore: {like: runningBackup, kind: Restore, when: "!backup"}
    phases:
      - own: [New, Queued, ReadyToStart]
        description: Waiting for Velero to take it up
        queuedBehind: [runningBackup, runningRestore]
        waitsFor: Nothing is ahead of it. Check that the Velero server is running, and watches this namespace.
      - own: [FailedValidation]
      - own: [PartiallyFailed, Failed]
        since: endTime
        waitsOn: &work [snapshot, upload, download, volumeBackup, volumeRestore,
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
        when: (status.failureReason or '') != ''
        message: ${status.failureReason}
      - reason: PartiallyFailed  # the status has only a count. Once it has ended, a mover's cause is added to this
        when: step.endsWith('PartiallyFailed')
        summary: true
        bypassed: step != 'PartiallyFailed'
        message: >-
          Velero counts ${status.errors or 0} ${(status.errors or 0) == 1 ? 'error' : 'errors'}, which `velero
          ${owner.kind.lowerAscii()} logs ${name}` shows.${veleroFailures(movers, step != 'PartiallyFailed')}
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
      # Velero also cancels one whose pod has failed or cannot be pulled, but then it says so.
      calledOff: step == 'Canceled' && (spec.cancel or false) && (message == '' || has(owner.metadata.deletionTimestamp))
      unconsumed: >-
        step in ['Accepted', 'Failed', 'Canceled'] && claim.size() == 0
          && (targetClass[0].volumeBindingMode or '') == 'WaitForFirstConsumer' && phaseOf(target[0]) != 'Bound'
          && (target[0].metadata.annotations['volume.kubernetes.io/selected-node'] or '') == ''
      preparing: preparingUpload.size() + preparingDownload.size()
      # The cluster does not date the end of the mover ahead, so an empty queue is given this long.
      turn: later(accepted, '30m')
    active: step != 'Completed' && !calledOff
    failed: step in ['Failed', 'Canceled'] && !calledOff
    canceled: calledOff
    # One that ends before it moves data is given its end as its start.
    start: "has(status.acceptedTimestamp) ? accepted : startTime != endTime ? startTime : ''"
    end: endTime
    phase: ${step}
    operator: [agent]
    progress: {<<: *bytes, when: "step == 'InProgress' && !('Succeeded' in phasesOf(pod))"}
    objects:
      location:
        apiVersion: velero.io/v1
        kind: BackupStorageLocation
        when: step in ['InProgress', 'Failed'] && !message.startsWith('timeout on preparing')
        name: ${spec.backupStorageLocation or ''}
      agent:
        kind: Pod
        what: Velero node-agent
        when: node != ''
        fieldSelector: {metadata.labels.name: &agents [node-agent, node-agent-windows, restic], spec.nodeName: ["${node}"]}
      idleAgent: {like: agent, what: node-agent Pod, when: "node != '' && !anyHealthy(agent)", required: podVolume}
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
        required: true
      workload:
        kind: Pod
        when: owner.kind == 'PodVolumeRestore'
        namespace: ${spec.pod.namespace or ''}
        name: ${spec.pod.name or ''}
      startingWorkload:  # the restore begins once this pod's init container restore-wait runs
        like: workload
        what: Pod whose volume is copied
        where: "!healthy(item) && !veleroAwaitsRestore(item)"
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
      target:  # Pending until the end, by design
        kind: PersistentVolumeClaim
        namespace: ${spec.targetVolume.namespace or ''}
        name: ${spec.targetVolume.pvc or ''}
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
    phases:
      - &new
        own: [New]
        description: Waiting for a node-agent
        waitsOn: [idleAgent, idleAgents, startingWorkload]
        queuedBehind: [upload, download, volumeBackup, volumeRestore, preparingUpload, preparingDownload]
        waitsFor: &untaken >-
          ${step == 'New' && (podVolume ? node != '' && agent.size() == 0 : anyAgent.size() + preparing == 0)
            ? 'Install the node-agent, and let it run on ' + (node != '' ? 'Node ' + node : 'the Nodes') + '.'
            : anyHealthy(workload) ? 'The restored Pod runs without the init container restore-wait, so it cannot begin.'
            : 'No other mover is ahead of it' + (node != '' ? ' on Node ' + node : '') + ". Read the node-agent's log."}
        until: turn
        long: true
      - {<<: *new, until: "", long: false}
      - own: [Accepted]
        description: Preparing the mover pod
        since: status.acceptedTimestamp or ''
        waitsOn: [pod, claim, snapshot, sourceSnapshot, consumer]
      - &prepared
        own: [Prepared]
        description: Waiting for its turn on the node
        waitsOn: [pod, idleAgent]
        queuedBehind: [upload, download, volumeBackup, volumeRestore]
        until: turn
        long: true
      - {<<: *prepared, until: "", long: false, waitsFor: *untaken}
      - own: [InProgress]
        description: Moving data
        since: startTime
        waitsOn: [pod, copyingAgent]
        long: true
      - since: endTime
        waitsOn: [pod, claim, snapshot, sourceSnapshot, consumer]
    evidence:
      - {reasons: [Data-Path-Failed], normal: true}
    findings:
      - reason: DataMoverFailed
        twin: Data-Path-Failed
        when: step in ['Failed', 'Canceled']
        message: "${message != '' ? message : 'It ended as ' + step + ', with no message.'}"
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
    active: false
    recurring: true
    paused: spec.paused or false
    runs: backups
    operator: [server, helmServer, deployment]
    schedule:
      cron: "${step == 'FailedValidation' ? '' : (spec.schedule or '')}"
      last: newest([(status.lastBackup or ''), (status.lastSkipped or '')])
    objects:
      backups: {kind: Backup, labels: {velero.io/schedule-name: "${name}"}}
    phases:
      - {name: "${(spec.paused or false) ? 'Paused' : step}", idle: true}
    findings:
      - {<<: *invalid, when: step == 'FailedValidation', idle: true, message: "It makes no backups: ${each}"}
