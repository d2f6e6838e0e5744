version: 1
name: volsync
description: VolSync 0.7 and later, with its five movers, the kopia fork's, and the volume populator
common:
  objects:
    operatorPod:
      kind: Pod
      what: VolSync operator
      namespace: "*"
      labels: {app.kubernetes.io/name: volsync}
      where: "!('app.kubernetes.io/created-by' in (item.metadata.labels or {}))"  # a mover's name label is its owner's
    operatorDeployment: {like: operatorPod, kind: Deployment}
owners:
  - apiVersion: volsync.backube/v1alpha1
    kind: [ReplicationSource, ReplicationDestination]
    fields:
      status: owner.status or {}
      sourceName: owner.spec.sourcePVC
      mover: movers.name
      config: movers.spec  # spec.restic, spec.rsync, ...
      copyMethod: config.copyMethod
      moverLog: status.latestMoverStatus.logs
      jobStatus: job[0].status or {}
      accessModes: dataClaim[0].spec.accessModes or []
    let:
      # The functions named volsync... are in functions/volsync.py, which says what each key of their results means.
      movers: volsyncMover(owner)
      volumes: volsyncVolumes(owner)
      trigger: volsyncTrigger(owner)
      copyTrigger: volsyncCopyTrigger(sourceClaim)
      connection: volsyncConnection(owner)
      source: owner.kind == 'ReplicationSource'
      external: movers.set == ['external']
      rsync: mover in ['rsync', 'rsyncTLS']
      syncthing: mover == 'syncthing'
      copies: source && copyMethod in ['Snapshot', 'Clone']
      sync: condition(owner, 'Synchronizing')
      syncing: has(status.lastSyncStartTime)
      error: sync.reason == 'Error'
      # Between two syncs an Error follows another False reason, and keeps that one's time.
      errorTime: "syncing || !has(status.lastSyncTime) ? sync.lastTransitionTime : ''"
      paused: (owner.spec.paused or false) && !syncthing
      triggerTimeout: moverLog.trim().startsWith('Timed out waiting for copy-trigger')
      moverFailed: (status.latestMoverStatus.result or '') == 'Failed' && !triggerTimeout
      snapshotBound: (sourceSnapshot + imageSnapshot).exists(s, has(s.?status.boundVolumeSnapshotContentName))
      unbound: >-
        (movers.known && dataClaim.size() == 0) || (volumes.ownNeeded && (ownClaim + job).size() == 0)
          || (phasesOf(dataClaim) + phasesOf(ownClaim)).exists(p, p != 'Bound')
      resizes: volsyncResizes(owner, ownClaim, dataClaim)
      jobDone: has(jobStatus.succeeded)
      hasPods: "['active', 'failed', 'succeeded'].exists(f, f in jobStatus) || has(deployment[?0].status.replicas)"
      securityRemedy: volsyncSecurityRemedy(ns, mover, config)
      users: volsyncApplications(claimUser)
      userNodes: nodeNames(users)

    # An owner that is misconfigured from the start never gets a lastSyncStartTime.
    active: "!external && (syncing || !(sync.reason in ['WaitingForSchedule', 'WaitingForManual']))"
    start: status.lastSyncStartTime or ''
    recurring: true
    paused: paused
    requested: trigger.pending || (syncing && movers.listens && !trigger.manual)
    lastSuccess: status.lastSyncTime or ''
    # A listener's sync lasts until its source connects, so its length is no measure.
    lastDuration: "syncing && !movers.listens ? (status.lastSyncDuration or '') : ''"
    schedule:
      cron: ${trigger.cron}
      next: trigger.next
      keptBy: "${trigger.overridden ? 'The manual trigger overrides the schedule: remove spec.trigger.manual.' : ''}"
    operator: [operatorPod, operatorDeployment]

    # Whatever VolSync makes has a controller reference to the owner, so no name has to be hashed.
    objects:
      ns: {kind: Namespace, name: "${owner.metadata.namespace}"}
      sourceClaim:
        kind: PersistentVolumeClaim
        when: "!external"
        name: ${sourceName}
        missing: Create it, or correct spec.sourcePVC.
      givenClaim:
        kind: PersistentVolumeClaim
        name: ${config.destinationPVC or ''}
        missing: Create it, or correct spec.${mover}.destinationPVC.
      mountedClaim:
        kind: PersistentVolumeClaim
        forEach: config.moverVolumes or []
        name: ${each.volumeSource.persistentVolumeClaim.claimName or ''}
        missing: Create it, or correct spec.${mover}.moverVolumes.
      account:
        kind: ServiceAccount
        name: ${config.moverServiceAccount or ''}
        missing: Create it, or correct spec.${mover}.moverServiceAccount.
      dataClaim: {kind: PersistentVolumeClaim, what: data PVC, when: mover != '', name: "${volumes.data}", required: movers.known}
      ownClaim:
        kind: PersistentVolumeClaim
        what: mover's own PVC
        when: volumes.ownPurpose != ''
        ownedBy: owner
        where: item.metadata.name.endsWith('-' + volumes.ownPurpose)
        required: volumes.ownNeeded && job.size() == 0
      sourceSnapshot:
        kind: VolumeSnapshot
        what: source snapshot
        when: source && copyMethod == 'Snapshot'
        name: ${volumes.copy}
        required: true
        # A new source begins while its claim is being restored, and the error stays until the controller's next try.
        evidence: [{message: not yet bound, while: "!anyHealthy(sourceClaim)"}]
      imageSnapshot:  # the one that is to replace latestImage
        kind: VolumeSnapshot
        what: destination snapshot
        when: "!source && copyMethod == 'Snapshot' && jobDone"
        ownedBy: owner
        where: volsyncIsNextImage(item, owner)
        required: true
      oldSnapshot:
        kind: VolumeSnapshot
        what: copy of the last sync
        when: source && copyMethod == 'Snapshot'
        name: ${volumes.copy}
        where: has(item.metadata.deletionTimestamp)
        toGo: true
        # The provisioner may leave this finalizer to a sweep that it makes every five minutes.
        evidence: [{reasons: [DeletionHeld], message: 'finalizer provisioner\.storage\.kubernetes\.io/\S+\. ', patience: stall}]
      oldClaim: {like: oldSnapshot, kind: PersistentVolumeClaim, when: copies}
      service: {kind: Service, when: rsync || syncthing, ownedBy: owner, required: true}
      deployment: {kind: Deployment, what: syncthing Deployment, when: syncthing, ownedBy: owner, required: true}
      job:
        kind: Job
        what: mover Job
        when: mover != '' && !syncthing
        ownedBy: owner
        slot: mover
        required: movers.known && phase == 'WaitingForJob'
      moverPod: {kind: Pod, ownedBy: job}
      claimUser: {kind: Pod, when: movers.known && !copies, mounts: "${volumes.data}"}
      resizedClass: {kind: StorageClass, forEach: resizes, name: "${each.class}"}

    phases:
      - {name: External, description: Handled by an external provider, idle: true, when: external}
      - {name: "${sync.reason}", description: "${sync.message}", idle: true, since: sync.lastTransitionTime}
      - name: WaitingForOperator
        description: Waiting for the VolSync operator
        when: sync.status == ''
        waitsFor: The VolSync operator has not written a status. Check that it is running; it cannot start without the
          VolumeSnapshot CRDs.
      - name: WaitingForCleanup  # in which VolSync often meets an error that its next reconcile puts right
        description: Cleaning up
        when: error && !syncing && has(status.lastSyncTime)
        until: timestamp(status.lastSyncTime) + duration('1m')
      - name: Error
        description: VolSync has met an error
        when: error && deployment.size() == 0 && (job.size() == 0 || jobDone)  # a mover that exists runs on
        since: errorTime
        waitsOn: [job, deployment, sourceSnapshot, imageSnapshot, dataClaim, ownClaim]
        waitsFor: "VolSync says: ${sync.message}"
      - name: WaitingForCopyTrigger
        description: Waiting for the copy trigger
        when: >-
          syncing && copies && copyTrigger.awaited
            && (copyMethod == 'Snapshot' ? sourceSnapshot : dataClaim).size() == 0
        since: copyTrigger.since
        waitsFor: Give annotation volsync.backube/copy-trigger of PersistentVolumeClaim ${sourceName} a new value.
      - name: WaitingForCleanup
        description: Cleaning up
        when: sync.reason == 'CleaningUp' || (oldSnapshot + oldClaim).size() > 0
        since: "sync.reason == 'CleaningUp' ? sync.lastTransitionTime : ''"
        waitsOn: [oldSnapshot, oldClaim]
      - name: CreatingSnapshot
        description: Creating Snapshot
        when: >-
          copyMethod == 'Snapshot' && (movers.known || sourceSnapshot.size() > 0)
            && (source ? !(snapshotBound && (sourceSnapshot[0].status.readyToUse or true)) : jobDone)
        since: "source ? '' : (jobStatus.completionTime or '')"
        waitsOn: [sourceSnapshot, imageSnapshot]
      - name: WaitingForServiceAddress
        description: Waiting for the Service's address
        when: connection.awaitsAddress || (syncthing && error && anyHealthy(deployment) && !service.all(s, healthy(s)))
        waitsOn: [service]
        waitsFor: Check the cluster's load balancer, or, if the other side is in this cluster, set
          spec.${mover}.serviceType to ClusterIP.
      - name: CreatingKeys
        description: Creating keys
        when: connection.awaitsKeys
        waitsFor: The VolSync operator has not published the Secret with the keys in status.${mover}.${connection.keys},
          which takes it seconds. Check that it is running, and read its log.
      - name: WaitingForDeployment
        description: Waiting for the syncthing Deployment
        when: syncthing && !has(deployment[?0].status.availableReplicas)
        since: changedAt(deployment, 'Available')
        waitsOn: [deployment, dataClaim, ownClaim]
      - name: Syncing
        description: Syncthing is running
        when: syncthing
        waitsOn: [deployment]
        long: true
        endless: Syncthing never finishes
      - {name: Paused, when: paused, long: true, endless: A user has paused it}
      - name: WaitingForPVC
        description: Waiting for PVC to bind
        when: unbound
        since: changedAt(moverPod, 'PodScheduled')
        waitsOn: [job, dataClaim, ownClaim]
      - name: WaitingForJob
        description: Waiting for Job to complete
        when: movers.listens && !jobDone
        waitsOn: [job]
        long: true
        endless: It listens until its source connects
      - {name: WaitingForJob, description: Waiting for Job to complete, waitsOn: [job], long: true}

    # VolSync posts these about the owner, so they outlive the step that they are about.
    evidence:
      - {reasons: [VolumeSnapshotNotBound], while: phase == 'CreatingSnapshot' && !snapshotBound}
      - {reasons: [PersistentVolumeClaimNotBound], while: "phase in ['WaitingForPVC', 'WaitingForDeployment'] && unbound"}
      - {reasons: [NoServiceAddressAssigned], while: phase == 'WaitingForServiceAddress'}
      - {reasons: [SrcPVCTimeoutWaitingForCopyTrigger], patience: 0s, while: phase == 'WaitingForCopyTrigger'}
      - {reasons: [TransferFailed], patience: 0s, while: "phase in ['WaitingForJob', 'WaitingForPVC', 'Error'] && !jobDone"}

    findings:
      - reason: SyncError  # VolSync retries every error, and has one for as long as syncthing is starting
        when: error && (!syncthing || phase in ['Error', 'Syncing'])
        message: ${sync.message}
        since: "phase == 'Syncing' ? '' : errorTime"
        patience: default
      - reason: MoverFailed
        when: syncing && moverFailed && phase != 'Paused' && !jobDone
        slot: mover  # one finding with the pods' exit codes, however often the Job is made again
        twin: ContainerFailed
        message: "${moverLog.trim() != '' ? quoteStatusLog(moverLog) : 'The mover Job has failed, and left no log.'}"
      - reason: MoverFailed  # one lost pod is a drained node, and no fault
        when: >-
          phase == 'WaitingForJob' && (jobStatus.failed or 0) > 1 && !jobDone && !moverFailed
            && !('Failed' in phasesOf(moverPod))
        slot: mover
        twin: ContainerFailed
        patience: 5s
        until: >-  # a pod that has run for so long has got past it
          anyHealthy(moverPod) && changedAt(moverPod, 'Ready') != ''
            ? dyn(timestamp(changedAt(moverPod, 'Ready')) + duration('30m')) : ''
        message: ${jobStatus.failed} pods of Job ${names(job)[0]} have failed and are gone. Check whether something
          evicts or deletes them.
      - reason: SrcPVCTimeoutWaitingForCopyTrigger
        when: triggerTimeout && phase == 'WaitingForCopyTrigger'
        message: ${moverLog.trim()}. Give its annotation volsync.backube/copy-trigger a new value.
      - reason: PeerNotConnected
        forEach: status.syncthing.peers or []
        when: phase == 'Syncing' && !(each.connected or false)
        slot: ${each.ID or ''}
        patience: default
        message: Syncthing peer ${each.ID or ''} at ${each.address or 'an unknown address'} is not connected.
          Check that it runs, can be reached there, and lists this instance as a peer.
      - reason: Stalled
        type: stall
        idle: true
        when: "!external && trigger.pending"
        patience: stall
        message: A sync is due, but the VolSync operator has not started it. Check that the operator is running.
      - reason: Stalled
        type: stall
        when: phase == 'WaitingForJob' && jobDone
        since: jobStatus.completionTime or ''
        patience: stall
        message: Job ${names(job)[0]} has completed, but the VolSync operator has not finished the sync. Check that the
          operator is running.

    checks:
      NoMover:
        hopeless: true
        when: movers.set.size() == 0
        message: >-
          No mover is set. Set one of spec.rclone, spec.restic, spec.rsync,
          spec.rsyncTLS${source ? ', spec.syncthing' : ''} or spec.external.
      SeveralMovers:
        hopeless: true
        when: movers.set.size() > 1
        message: "Several movers are set: ${movers.set}. Remove all but one from the spec."
      CopyMethodUnset:
        hopeless: true
        when: movers.known && !syncthing && copyMethod == ''
        message: >-
          spec.${mover}.copyMethod is not set, and has no default. Set it to Snapshot${source ? ', Clone' : ''} or Direct.
      CloneOnDestination:
        hopeless: true
        when: movers.known && !source && copyMethod == 'Clone'
        message: A destination does not support copyMethod Clone, and fails after each transfer. Set
          spec.${mover}.copyMethod to Snapshot or Direct.
      SourcePVCUnset:
        hopeless: true
        when: source && movers.known && sourceName.size() == 0
        message: spec.sourcePVC is not set. Set it to the claim that is to be replicated.
      MoverIncomplete:
        hopeless: true
        when: movers.lacks.size() > 0
        message: "spec.${mover} lacks ${movers.lacks}. Set ${movers.lacks.size() == 1 ? 'it' : 'them'}."
      DestinationVolumeUnset:
        hopeless: true
        when: volumes.makesData && movers.lacksForVolume.size() > 0
        quiet: dataClaim.size() > 0 && !error  # a mover that runs already is not disturbed
        message: VolSync cannot create the destination claim without ${movers.lacksForVolume}. Set accessModes and
          capacity, or destinationPVC, in spec.${mover}.
      AddressHasPort:
        hopeless: true
        when: source && rsync && connection.addressHasPort
        message: spec.${mover}.address is ${config.address}, but takes a host alone. Move the port to spec.${mover}.port.
      PeersInvalid:
        hopeless: true
        when: connection.peersClash
        message: spec.syncthing.peers holds a duplicate ID, or this instance's own. List each other peer once.
      AddressUnset:  # often filled in once the destination has one
        when: source && rsync && (config.address or '') == ''
        quiet: paused
        message: spec.${mover}.address is not set, so the mover has nowhere to send to. Set it to the destination's
          status.${mover}.address.
      KeysNotShared:
        when: source && rsync && has(config.address) && !(connection.keys in config) && moverFailed
        quiet: paused
        message: spec.${mover}.${connection.keys} is not set, so VolSync has generated keys of its own. Unless those
          were copied to the destination, copy the destination's Secret here and name it in that field.
      DebugMoverEnabled:
        when: mover != '' && 'volsync.backube/enable-debug-mover' in (owner.metadata.annotations or {})
        quiet: paused
        message: Annotation volsync.backube/enable-debug-mover makes the mover sleep instead of working. Remove it.
      ClaimCannotResize:
        forEach: resizes
        when: volsyncResizeObstacle(each, resizedClass) != ''
        quiet: paused
        slot: ${each.name}
        message: spec.${mover}.${each.field} is ${each.wants}, but PersistentVolumeClaim ${each.name} has ${each.has}
          and ${volsyncResizeObstacle(each, resizedClass)}. Set it back, or delete the claim to have it made anew.
      PodSecurityForbidsMover:
        when: movers.known && securityRemedy != '' && !hasPods
        # An exemption or a mutating webhook may let the pod in: after a good sync, wait until it has been tried.
        quiet: phase == 'Paused' || (has(status.lastSyncTime) && !has(jobStatus.startTime))
        message: Namespace ${owner.metadata.namespace} enforces the restricted Pod Security level, which refuses the
          mover's pod. Relax the level, or ${securityRemedy}.
      ClaimInExclusiveUse:
        when: "'ReadWriteOncePod' in accessModes && userNodes.size() > 0"
        quiet: jobDone || !(phase in ['WaitingForJob', 'WaitingForPVC', 'WaitingForDeployment', 'Error'])
        message: >-
          PersistentVolumeClaim ${volumes.data} is ReadWriteOncePod and in use by Pod ${names(users)}, so the mover cannot
          mount it. Stop that pod${source && !syncthing ? ', or use copyMethod Snapshot or Clone' : ''}.
      ClaimUserUnscheduled:
        when: >-
          (copyMethod in ['Direct', 'None'] || syncthing) && users.size() > 0
            && userNodes.size() == 0 && !('ReadWriteMany' in accessModes) && (error || !hasPods)
        quiet: paused
        patience: default
        message: The mover has to run beside Pod ${names(users)}, which uses PersistentVolumeClaim ${volumes.data} but is
          not scheduled. Get that pod running, or stop its workload.

    # What VolSync will create, so that the checks on claims and snapshots can speak before it does.
    plans:
      - kind: PersistentVolumeClaim
        name: ${volumes.copy}
        when: movers.known && copies && (sourceClaim.size() > 0 || has(config.storageClassName))
        spec: volsyncCopySpec(owner, sourceClaim)
        quiet: phase == 'WaitingForCleanup' || anyHealthy(dataClaim)
      - kind: PersistentVolumeClaim
        name: ${volumes.data}
        when: volumes.makesData && !anyHealthy(dataClaim)
        spec: "{?'storageClassName': dataClaim[?0].spec.storageClassName.or(config.?storageClassName)}"
        quiet: phase == 'WaitingForCleanup'
      - kind: PersistentVolumeClaim
        name: ${volumes.own}
        when: volumes.ownNeeded && volumes.ownClass != '' && !anyHealthy(ownClaim)
        spec: "{'storageClassName': ownClaim[?0].spec.storageClassName.orValue(volumes.ownClass)}"
        quiet: phase == 'WaitingForCleanup'
      - kind: VolumeSnapshot
        name: "${source ? volumes.copy : volumes.data + '-<time>'}"
        when: movers.known && copyMethod == 'Snapshot'
        spec: volsyncSnapshotSpec(owner)
        quiet: phase == 'WaitingForCleanup' || (sourceSnapshot + imageSnapshot).size() > 0

    # Not before VolSync's own is there: scripts read conditions[0].
    conditions:
      - {type: eventwatch/Progressing, shows: progress, when: sync.status != ''}
      - {type: eventwatch/Misconfigured, shows: checks, when: sync.status != ''}

  # A claim that the volume populator fills. The filling begins when its destination is idle, so it is an owner itself.
  - apiVersion: v1
    kind: PersistentVolumeClaim
    select: >-
      (owner.spec.dataSourceRef.kind or '') == 'ReplicationDestination'
        && (owner.spec.dataSourceRef.apiGroup or '') == 'volsync.backube'
    fields:
      notes: owner.metadata.annotations or {}
      paused: destination[0].spec.paused or false
      provisioner: class[0].provisioner
    let:
      pending: (owner.status.phase or 'Pending') == 'Pending'
      restorer: volsyncMover(destination[0] or {})
      hasImage: (destination[0].status.latestImage.kind or '') == 'VolumeSnapshot'
    active: pending
    operator: [operatorPod, operatorDeployment]
    objects:
      destination:
        apiVersion: volsync.backube/v1alpha1
        kind: ReplicationDestination
        when: pending && prime.size() == 0
        name: ${owner.spec.dataSourceRef.name or ''}
        missing: Create it, or make the claim anew with another dataSourceRef.
      class:
        kind: StorageClass
        when: pending
        name: ${owner.spec.storageClassName or ''}
        missing: Create the class, or make the claim anew with one that exists.
      image:
        kind: VolumeSnapshot
        what: latest image
        when: hasImage
        name: ${destination[0].status.latestImage.name or ''}
        missing: It is the ReplicationDestination's latestImage. Run another sync to make a new one.
      prime:
        kind: PersistentVolumeClaim
        what: populator's PVC
        name: vs-prime-${owner.metadata.uid or ''}
        required: true
        evidence: [{reasons: [ClaimLost], ignore: true}]  # its volume is handed to the user's claim
    phases:
      - {name: "${owner.status.phase}", idle: true}
      - name: WaitingForConsumer
        description: Waiting for a pod that uses the claim
        when: >-
          (class[0].volumeBindingMode or '') == 'WaitForFirstConsumer'
            && !('volume.kubernetes.io/selected-node' in notes)
        long: true
        endless: Nothing is provisioned until a pod uses the claim
      - name: WaitingForImage
        description: Waiting for the ReplicationDestination's first snapshot
        when: prime.size() == 0 && !hasImage
        waitsOn: [destination]
        long: true
      - name: Populating
        description: Filling the claim from the snapshot
        when: prime.size() > 0  # from here on the claim itself is Pending by design
        since: prime[0].metadata.creationTimestamp or ''
        waitsOn: [prime]
      - {name: Populating, description: Filling the claim from the snapshot, waitsOn: [prime, image, owner]}
    evidence:
      - {reasons: [ExternalProvisioning], ignore: true}  # the provisioner leaves such a claim to the populator
      - {reasons: [VolSyncPopulatorReplicationDestinationMissing], while: phase == 'WaitingForImage' && destination.size() == 0}
      - {reasons: [VolSyncPopulatorReplicationDestinationNoLatestImage], while: phase == 'WaitingForImage' && paused}
      - {reasons: [VolSyncPopulatorError], while: phase == 'WaitingForImage'}
      - {reasons: [VolSyncPopulatorPVCCreationError], while: prime.size() == 0}
    findings:
      - reason: VolSyncPopulatorReplicationDestinationNoLatestImage  # its event expires, and nobody else will speak
        when: phase == 'WaitingForImage' && paused
        patience: default
        message: ReplicationDestination ${names(destination)} has no snapshot yet, and is paused. Unset spec.paused.
    checks:
      PopulatorNeedsSnapshot:
        when: "!hasImage && restorer.known && (restorer.spec.copyMethod or '') != 'Snapshot'"
        message: ReplicationDestination ${names(destination)} does not have copyMethod Snapshot, so it never makes the
          snapshot that this claim is filled from. Set its copyMethod to Snapshot, and have it sync again.
      PopulatorNeedsCSI:  # a claim is marked as migrated only once it is to be provisioned
        when: >-
          provisioner == 'kubernetes.io/no-provisioner' || (provisioner.startsWith('kubernetes.io/')
            && !('pv.kubernetes.io/migrated-to' in notes) && prime.size() == 0 && phase != 'WaitingForConsumer')
        patience: default
        message: StorageClass ${names(class)} has the in-tree provisioner ${provisioner}, which the volume populator
          ignores. Make the claim anew with a class of a CSI driver.
