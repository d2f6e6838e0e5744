version: 1
name: velero
description: Velero's backups and restores, and their data movers
common:
  fields:
    spec: owner.spec or {}
    status: owner.status or {}
    step: status.phase or 'New'
    name: owner.metadata.name
    endTime: status.completionTimestamp
owners:
  - apiVersion: velero.io/v1
    kind: [Backup, Restore]
    let:
      backup: owner.kind == 'Backup'
      label: "name.size() <= 63 ? name : name.substring(0, 57) + sha256(name).substring(0, 6)"
      movers: "backup ? upload + volumeBackup : download + volumeRestore"
      failedMovers: movers.filter(m, phaseOf(m) in ['Failed', 'Canceled']).map(m, m.kind + ' ' + m.metadata.name)
      uidLabel: "backup ? 'velero.io/backup-uid' : 'velero.io/restore-uid'"
      uploaded: upload.map(u, u.?spec.sourceNamespace.orValue('') + '/' + u.?spec.csiSnapshot.volumeSnapshot.orValue(''))
      ahead: "backup ? otherBackup : otherRestore"
    active: "!(step in ['Completed', 'Deleting'])"
    failed: step in ['FailedValidation', 'PartiallyFailed', 'Failed']
    start: status.startTimestamp or ''
    end: endTime
    phase: ${step}
    objects:
      restored: {kind: Backup, name: "${spec.backupName or ''}"}
      location:
        kind: BackupStorageLocation
        name: "${backup ? (spec.storageLocation or '') : (restored[0].spec.storageLocation or '')}"
      snapshot:  # in the claims' namespaces, with no owner. Once a DataUpload names it, it is for that to report
        kind: VolumeSnapshot
        when: backup
        namespace: "*"
        labels: {velero.io/backup-name: "${label}"}
        where: >-
          item.metadata.namespace != owner.metadata.namespace
            && !(item.metadata.namespace + '/' + item.metadata.name in uploaded)
      upload: {apiVersion: velero.io/v2alpha1, kind: DataUpload, when: backup, where: "belongsTo(item, owner, uidLabel)"}
      download: {like: upload, kind: DataDownload, when: "!backup"}
      volumeBackup: {like: upload, apiVersion: velero.io/v1, kind: PodVolumeBackup}
      volumeRestore: {like: upload, apiVersion: velero.io/v1, kind: PodVolumeRestore, when: "!backup"}
      otherBackup: {kind: Backup, where: phaseOf(item) == 'InProgress'}
      otherRestore: {like: otherBackup, kind: Restore}
    phases:
      - own: [New, Queued, ReadyToStart]
        description: Waiting for Velero to take it up
        waitsFor: >-
          ${ahead.size() > 0 ? 'It is queued behind ' + ahead.map(o, o.kind + ' ' + o.metadata.name).join(', ') + '.'
            : 'Nothing is ahead of it. Check that the Velero server is running, and watches this namespace.'}
      - own: [FailedValidation]
      - own: [InProgress]
        since: status.startTimestamp or ''
        waitsOn: [snapshot, upload, download, volumeBackup, volumeRestore]
        long: true
      - since: endTime
        waitsOn: [snapshot, upload, download, volumeBackup, volumeRestore]
        long: true
    findings:
      - {reason: ValidationFailed, forEach: "status.validationErrors or []", slot: "${each}", message: "${each}"}
      - reason: VeleroError
        when: (status.failureReason or '') != ''
        message: ${status.failureReason}
      - reason: PartiallyFailed  # the status has only a count
        when: step.endsWith('PartiallyFailed')
        message: >-
          Velero counts ${status.errors or 0} errors.
          ${failedMovers.size() > 0 ? 'See what is reported for ' + failedMovers.join(', ') + '. ' : ''}`velero
          ${owner.kind.lowerAscii()} logs ${name}` has them all.
      - reason: StorageLocationUnavailable
        forEach: location
        when: phaseOf(each) == 'Unavailable'
        about: {kind: BackupStorageLocation, name: "${each.metadata.name}"}
        message: ${each.status.message or 'Velero cannot reach this storage location.'}

  - apiVersion: velero.io/v2alpha1
    kind: [DataUpload, DataDownload]
    let:
      # Any node's agent takes up a data mover; only that of the pod's node takes up a pod volume.
      agents: agent.filter(a, !has(spec.node) || a.spec.?nodeName.orValue('') == spec.node)
    active: step != 'Completed'
    failed: "step in ['Failed', 'Canceled']"  # Velero cancels one whose pod has failed or cannot be pulled
    start: status.acceptedTimestamp or ''
    end: endTime
    phase: ${step}
    objects:
      agent: {kind: Pod, labels: {name: node-agent}}
      idleAgent:
        kind: Pod
        what: node-agent Pod
        when: "!anyHealthy(agents)"
        labels: {name: node-agent}
        where: agents.exists(a, a.metadata.uid == item.metadata.uid)
        required: true
      workload:  # a restore starts only once this pod's init container restore-wait runs
        kind: Pod
        what: Pod whose volume is copied
        namespace: ${spec.pod.namespace or ''}
        name: ${spec.pod.name or ''}
        where: owner.kind == 'PodVolumeRestore' && !healthy(item)
      sourceSnapshot:
        kind: VolumeSnapshot
        what: source snapshot
        namespace: ${spec.sourceNamespace or ''}
        name: ${spec.csiSnapshot.volumeSnapshot or ''}
        where: "!has(item.metadata.deletionTimestamp)"
      snapshot: {kind: VolumeSnapshot, what: mover's snapshot, when: "owner.kind == 'DataUpload'", name: "${name}"}
      claim:
        kind: PersistentVolumeClaim
        what: mover's PVC
        when: owner.kind.startsWith('Data')
        name: ${name}
        patientWith: [ProvisioningFailed, FailedAttachVolume, FailedMount]
      pod: {like: claim, kind: Pod, what: mover Pod, when: true}
      target:  # Pending until the end, by design
        kind: PersistentVolumeClaim
        namespace: ${spec.targetVolume.namespace or ''}
        name: "${step in ['New', 'Accepted'] ? (spec.targetVolume.pvc or '') : ''}"
        missing: The restore has to create it before its data can be downloaded.
    phases:
      - own: [New]  # pod volumes queue here, for as long as the others on their node take
        description: Waiting for a node-agent
        waitsOn: [idleAgent, workload]
        long: true
      - own: [Accepted]
        description: Preparing the mover pod
        since: status.acceptedTimestamp or ''
        waitsOn: [pod, claim, snapshot, sourceSnapshot]
      - own: [Prepared]
        description: Waiting for its turn on the node
        waitsOn: [pod]
        long: true
      - own: [InProgress]
        description: Moving data
        since: status.startTimestamp or ''
        waitsOn: [pod]
        long: true
      - since: endTime
        waitsOn: [pod, claim, snapshot, sourceSnapshot]
    evidence:
      - {reasons: [Data-Path-Failed], normal: true}
    findings:
      - reason: DataMoverFailed
        twin: Data-Path-Failed
        when: step in ['Failed', 'Canceled']
        message: "${(status.message or '') != '' ? status.message : 'It ended as ' + step + ', with no message.'}"

  - like: DataUpload
    apiVersion: velero.io/v1
    kind: [PodVolumeBackup, PodVolumeRestore]
