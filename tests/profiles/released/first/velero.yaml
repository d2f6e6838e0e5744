version: 1
name: velero
description: Velero's backups and restores, and their data movers
owners:
  - apiVersion: velero.io/v1
    kind: [Backup, Restore]
    let:
      <<: &status
        spec: "owner.?spec.orValue({})"
        status: "owner.?status.orValue({})"
        step: "status.?phase.orValue('') == '' ? 'New' : status.phase"
      backup: "owner.kind == 'Backup'"
      name: owner.metadata.name
      label: "name.size() <= 63 ? name : name.substring(0, 57) + sha256(name).substring(0, 6)"
      movers: "backup ? upload + volumeBackup : download + volumeRestore"
      failedMovers: >-
        movers.filter(m, m.?status.phase.orValue('') in ['Failed', 'Canceled']).map(m, m.kind + ' ' + m.metadata.name)
      uploaded: "upload.map(u, u.?spec.sourceNamespace.orValue('') + '/' + u.?spec.csiSnapshot.volumeSnapshot.orValue(''))"
      ahead: "backup ? otherBackup : otherRestore"
    active: "!(step in ['Completed', 'Deleting'])"
    failed: "step in ['FailedValidation', 'PartiallyFailed', 'Failed']"
    start: "status.?startTimestamp.orValue('')"
    end: &end "status.?completionTimestamp.orValue('')"
    phase: ${step}
    objects:
      restored: {kind: Backup, name: "${spec.?backupName.orValue('')}"}
      location:
        kind: BackupStorageLocation
        name: "${backup ? spec.?storageLocation.orValue('') : restored[?0].spec.storageLocation.orValue('')}"
      snapshot:  # in the claims' namespaces, with no owner. Once a DataUpload names it, it is for that to report
        kind: VolumeSnapshot
        when: backup
        namespace: "*"
        labels: {velero.io/backup-name: "${label}"}
        where: "item.metadata.namespace != owner.metadata.namespace && !(item.metadata.namespace + '/' + item.metadata.name in uploaded)"
      upload: &child
        apiVersion: velero.io/v2alpha1
        kind: DataUpload
        when: backup
        where: >-
          item.metadata.?ownerReferences.orValue([]).exists(o, o.uid == owner.metadata.uid)
          || item.metadata.?labels[?(backup ? 'velero.io/backup-uid' : 'velero.io/restore-uid')].orValue('') == owner.metadata.uid
      download: {<<: *child, kind: DataDownload, when: "!backup"}
      volumeBackup: {<<: *child, apiVersion: velero.io/v1, kind: PodVolumeBackup}
      volumeRestore: {<<: *child, apiVersion: velero.io/v1, kind: PodVolumeRestore, when: "!backup"}
      otherBackup: &other
        kind: Backup
        where: "item.?status.phase.orValue('') == 'InProgress'"
      otherRestore: {<<: *other, kind: Restore}
    phases:
      - own: [New, Queued, ReadyToStart]
        description: Waiting for Velero to take it up
        waitsFor: >-
          ${ahead.size() > 0 ? 'It is queued behind ' + ahead.map(o, o.kind + ' ' + o.metadata.name).join(', ') + '.'
            : 'Nothing is ahead of it. Check that the Velero server is running, and watches this namespace.'}
      - own: [FailedValidation]
      - own: [InProgress]
        since: "status.?startTimestamp.orValue('')"
        waitsOn: &work [snapshot, upload, download, volumeBackup, volumeRestore]
        long: true
      - since: *end
        waitsOn: *work
        long: true
    findings:
      - reason: ValidationFailed
        forEach: "status.?validationErrors.orValue([])"
        slot: ${each}
        message: ${each}
      - reason: VeleroError
        when: "status.?failureReason.orValue('') != ''"
        message: ${status.failureReason}
      - reason: PartiallyFailed  # the status has only a count
        when: "step.endsWith('PartiallyFailed')"
        message: >-
          Velero counts ${status.?errors.orValue(0)} errors.
          ${failedMovers.size() > 0 ? 'See what is reported for ' + failedMovers.join(', ') + '. ' : ''}`velero
          ${owner.kind.lowerAscii()} logs ${name}` has them all.
      - reason: StorageLocationUnavailable
        forEach: location
        when: "each.?status.phase.orValue('') == 'Unavailable'"
        about: {kind: BackupStorageLocation, name: "${each.metadata.name}"}
        message: ${each.status.?message.orValue('Velero cannot reach this storage location.')}

  - &mover
    apiVersion: velero.io/v2alpha1
    kind: [DataUpload, DataDownload]
    let:
      <<: *status
      # Any node's agent takes up a data mover; only that of the pod's node takes up a pod volume.
      agents: "agent.filter(a, a.spec.?nodeName.orValue('') == spec.?node.orValue(a.spec.?nodeName.orValue('')))"
    active: "step != 'Completed'"
    failed: "step in ['Failed', 'Canceled']"  # Velero cancels one whose pod has failed or cannot be pulled
    start: "status.?acceptedTimestamp.orValue('')"
    end: *end
    phase: ${step}
    objects:
      agent: {kind: Pod, labels: {name: node-agent}}
      idleAgent:
        kind: Pod
        what: node-agent Pod
        when: "!agents.exists(a, healthy(a))"
        labels: {name: node-agent}
        where: "agents.exists(a, a.metadata.uid == item.metadata.uid)"
        required: true
      workload:  # a restore starts only once this pod's init container restore-wait runs
        kind: Pod
        what: Pod whose volume is copied
        namespace: ${spec.?pod.namespace.orValue('')}
        name: ${spec.?pod.name.orValue('')}
        where: "owner.kind == 'PodVolumeRestore' && !healthy(item)"
      sourceSnapshot:
        kind: VolumeSnapshot
        what: source snapshot
        namespace: ${spec.?sourceNamespace.orValue('')}
        name: ${spec.?csiSnapshot.volumeSnapshot.orValue('')}
        where: "!has(item.metadata.deletionTimestamp)"
      snapshot: {kind: VolumeSnapshot, what: mover's snapshot, when: "owner.kind == 'DataUpload'", name: "${owner.metadata.name}"}
      claim:
        kind: PersistentVolumeClaim
        what: mover's PVC
        when: "owner.kind.startsWith('Data')"
        name: ${owner.metadata.name}
        evidence: &slowStorage
          - {reasons: [ProvisioningFailed, FailedAttachVolume, FailedMount], patience: default}
      pod: {kind: Pod, what: mover Pod, name: "${owner.metadata.name}", evidence: *slowStorage}
      target:  # Pending until the end, by design
        kind: PersistentVolumeClaim
        namespace: ${spec.?targetVolume.namespace.orValue('')}
        name: "${step in ['New', 'Accepted'] ? spec.?targetVolume.pvc.orValue('') : ''}"
        missing: The restore has to create it before its data can be downloaded.
    phases:
      - own: [New]  # pod volumes queue here, for as long as the others on their node take
        description: Waiting for a node-agent
        waitsOn: [idleAgent, workload]
        long: true
      - own: [Accepted]
        description: Preparing the mover pod
        since: "status.?acceptedTimestamp.orValue('')"
        waitsOn: [pod, claim, snapshot, sourceSnapshot]
      - own: [Prepared]
        description: Waiting for its turn on the node
        waitsOn: [pod]
        long: true
      - own: [InProgress]
        description: Moving data
        since: "status.?startTimestamp.orValue('')"
        waitsOn: [pod]
        long: true
      - since: *end
        waitsOn: [pod, claim, snapshot, sourceSnapshot]
    evidence:
      - {reasons: [Data-Path-Failed], normal: true}
    findings:
      - reason: DataMoverFailed
        twin: Data-Path-Failed
        when: "step in ['Failed', 'Canceled']"
        message: "${status.?message.orValue('') != '' ? status.message : 'It ended as ' + step + ', with no message.'}"

  - <<: *mover
    apiVersion: velero.io/v1
    kind: [PodVolumeBackup, PodVolumeRestore]
