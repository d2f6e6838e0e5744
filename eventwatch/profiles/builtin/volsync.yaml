version: 1
name: volsync
description: VolSync 0.7 and later, with all five movers and the volume populator
owners:
  - apiVersion: volsync.backube/v1alpha1
    kind: [ReplicationSource, ReplicationDestination]
    let:
      name: owner.metadata.name
      spec: "owner.?spec.orValue({})"
      status: "owner.?status.orValue({})"
      source: "owner.kind == 'ReplicationSource'"
      movers: "['rclone', 'restic', 'rsync', 'rsyncTLS', 'syncthing'].filter(m, m in spec)"
      mover: "movers.size() == 1 && !has(spec.external) ? movers[0] : ''"
      config: "spec[?mover].orValue({})"
      copyMethod: "config.?copyMethod.orValue('')"
      copies: "source && copyMethod in ['Snapshot', 'Clone']"
      rsync: "mover in ['rsync', 'rsyncTLS']"
      keys: "mover == 'rsync' ? 'sshKeys' : 'keySecret'"
      external: "has(spec.external) && movers.size() == 0"
      sync: "condition(owner, 'Synchronizing')"
      syncing: "has(status.lastSyncStartTime)"
      moverFailed: "status.?latestMoverStatus.result.orValue('') == 'Failed'"
      moverLog: "status.?latestMoverStatus.logs.orValue('').trim()"
      triggerTimeout: "moverLog.startsWith('Timed out waiting for copy-trigger')"

      # Errors that the next reconcile puts right, and those of a syncthing that is still starting.
      retried: "sync.message.matches('the object has been modified|Deleting object so it can be recreated')"
      noAddress: "mover == 'syncthing' && sync.message.contains('could not get an address for the service')"
      noDaemon: "mover == 'syncthing' && sync.message.startsWith('Get \"https://volsync-')"
      error: "sync.reason == 'Error' && !retried && !noAddress && !noDaemon"

      copyName: "'volsync-' + name + '-src'"
      dataName: >-
        source ? (copies ? copyName : spec.?sourcePVC.orValue(''))
          : config.?destinationPVC.orValue('volsync-' + name + (rsync ? '-dst' : '-dest'))
      sourceNotes: "sourceClaim[?0].metadata.annotations.orValue({})"
      copy: "copyMethod == 'Snapshot' ? sourceSnapshot : dataClaim"
      jobDone: "job.exists(j, j.status.?succeeded.orValue(0) > 0)"
      hasPods: "job.exists(j, j.status.?active.orValue(0) > 0) || deployment.exists(d, has(d.status.replicas))"
      cacheClaim: "otherClaim.filter(c, c.metadata.name.endsWith('-cache'))"
      unbound: >-
        dataClaim.size() == 0 || (mover == 'restic' && cacheClaim.size() == 0 && job.size() == 0)
          || (dataClaim + otherClaim).exists(c, c.status.?phase.orValue('') != 'Bound')
      resized: >-
        (has(config.cacheCapacity) ? cacheClaim.map(c, {'claim': c, 'field': 'cacheCapacity'}) : [])
        + (!source && has(config.capacity) && !has(config.destinationPVC) ? dataClaim.map(c, {'claim': c, 'field': 'capacity'}) : [])
      resizes: >-
        resized.filter(r, r.claim.status.?phase.orValue('') == 'Bound').map(r, {'name': r.claim.metadata.name, 'field': r.field,
          'class': r.claim.spec.?storageClassName.orValue(''), 'has': r.claim.spec.resources.requests.storage, 'wants': config[r.field]})
          .filter(r, quantity(r.has) != quantity(r.wants))
      restricted: "ns.exists(n, n.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == 'restricted')"
      nsNotes: "ns[?0].metadata.annotations.orValue({})"
      privileged: "nsNotes[?'volsync.backube/privileged-movers'].orValue('').lowerAscii() == 'true'"
      confined: >-
        'openshift.io/sa.scc.uid-range' in nsNotes || (config.?moverSecurityContext.runAsNonRoot.orValue(false)
          && config.?moverSecurityContext.seccompProfile.type.orValue('') in ['RuntimeDefault', 'Localhost'])
      users: >-
        claimUser.filter(p, !(p.status.?phase.orValue('') in ['Succeeded', 'Failed'])
          && p.metadata.?labels[?'app.kubernetes.io/created-by'].orValue('') != 'volsync')
      peers: "config.?peers.orValue([]).map(p, p.ID)"

    # An owner that is misconfigured from the start never gets a lastSyncStartTime.
    active: "!external && (syncing || !(sync.reason in ['WaitingForSchedule', 'WaitingForManual']))"
    start: "status.?lastSyncStartTime.orValue('')"
    recurring: true

    # Whatever VolSync makes has a controller reference to the owner, so no name has to be worked out or hashed.
    objects:
      ns: {kind: Namespace, name: "${owner.metadata.namespace}"}
      sourceClaim:
        kind: PersistentVolumeClaim
        what: source PVC
        name: "${source && !external ? spec.?sourcePVC.orValue('') : ''}"
        missing: Create it, or correct spec.sourcePVC.
      givenClaim:
        kind: PersistentVolumeClaim
        name: ${config.?destinationPVC.orValue('')}
        missing: Create it, or correct spec.${mover}.destinationPVC.
      mountedClaim:
        kind: PersistentVolumeClaim
        forEach: "config.?moverVolumes.orValue([])"
        name: ${each.?volumeSource.persistentVolumeClaim.claimName.orValue('')}
        missing: Create it, or correct spec.${mover}.moverVolumes.
      account:
        kind: ServiceAccount
        name: ${config.?moverServiceAccount.orValue('')}
        missing: Create it, or correct spec.${mover}.moverServiceAccount.
      dataClaim:
        kind: PersistentVolumeClaim
        what: data PVC
        name: ${dataName}
        required: true
        evidence: &slowStorage  # a driver that is still copying says these in a healthy sync, too
          - reasons: [ProvisioningFailed, FailedAttachVolume, FailedMount]
            patience: default
      otherClaim:
        kind: PersistentVolumeClaim
        what: mover's own PVC
        ownedBy: owner
        where: "item.metadata.name.endsWith(mover == 'restic' ? '-cache' : '-config')"
        evidence: *slowStorage
      sourceSnapshot:
        kind: VolumeSnapshot
        what: source snapshot
        when: "source && copyMethod == 'Snapshot'"
        name: ${copyName}
        required: true
      imageSnapshot:
        kind: VolumeSnapshot
        what: destination snapshot
        when: "!source && copyMethod == 'Snapshot' && jobDone"
        ownedBy: owner
        where: "item.metadata.name != status.?latestImage.name.orValue('') && !has(item.metadata.deletionTimestamp)"
        required: true
      oldSnapshot: &old
        kind: VolumeSnapshot
        what: copy of the last sync
        when: "source && copyMethod == 'Snapshot'"
        name: ${copyName}
        where: "has(item.metadata.deletionTimestamp)"
        toGo: true
      oldClaim: {<<: *old, kind: PersistentVolumeClaim, when: copies}
      service:
        kind: Service
        when: "rsync || mover == 'syncthing'"
        ownedBy: owner
        required: true
      job:
        kind: Job
        what: mover Job
        when: "mover != 'syncthing'"
        ownedBy: owner
        slot: mover
        required: "phase == 'WaitingForJob'"
        evidence: *slowStorage
      deployment:
        kind: Deployment
        what: syncthing Deployment
        when: "mover == 'syncthing'"
        ownedBy: owner
        required: true
        evidence: *slowStorage
      claimUser:
        kind: Pod
        when: "copyMethod in ['Direct', 'None'] || mover == 'syncthing'"
        mounts: ${dataName}
      resizedClass:
        kind: StorageClass
        forEach: resizes
        name: ${each.class}

    phases:
      - name: External
        description: Handled by an external provider
        idle: true
        when: external
      - name: ${sync.reason}
        description: ${sync.message}
        idle: true
        since: sync.lastTransitionTime
      - name: WaitingForOperator
        description: Waiting for the VolSync operator
        when: "sync.status == ''"
        waitsFor: >-
          The VolSync operator has not written a status. Check that it is running; it cannot start without the
          VolumeSnapshot CRDs.
      - name: Error
        description: VolSync has met an error
        when: error
        since: "syncing ? sync.lastTransitionTime : ''"
        waitsOn: [job, deployment, sourceSnapshot, imageSnapshot, dataClaim, otherClaim]
      - name: WaitingForCopyTrigger
        description: Waiting for the copy trigger
        when: >-
          syncing && copies && 'volsync.backube/use-copy-trigger' in sourceNotes
          && sourceNotes[?'volsync.backube/latest-copy-status'].orValue('') == 'WaitingForTrigger' && copy.size() == 0
        since: "sourceNotes[?'volsync.backube/latest-copy-trigger-waiting-since'].orValue('')"
        waitsFor: >-
          Annotation volsync.backube/copy-trigger of PersistentVolumeClaim ${spec.sourcePVC} has to be given a new value.
      - name: WaitingForCleanup
        description: Cleaning up
        when: "sync.reason == 'CleaningUp' || (!syncing && sync.reason == 'Error') || oldSnapshot.size() + oldClaim.size() > 0"
        since: "syncing ? '' : sync.lastTransitionTime"
        waitsOn: [oldSnapshot, oldClaim]
      - name: CreatingSnapshot
        description: Creating Snapshot
        when: >-
          copyMethod == 'Snapshot' && (source ? !sourceSnapshot.exists(s, s.?status.readyToUse.orValue(true)
            && has(s.?status.boundVolumeSnapshotContentName)) : jobDone)
        waitsOn: [sourceSnapshot, imageSnapshot]
      - name: WaitingForServiceAddress
        description: Waiting for the Service's address
        when: "noAddress || (rsync && (mover == 'rsync' ? !has(config.address) : !source) && !has(status[?mover].address))"
        waitsOn: [service]
      - name: CreatingKeys
        description: Creating keys
        when: "rsync && !(keys in config) && !(keys in status[?mover].orValue({}))"
        waitsFor: >-
          The VolSync operator has not published the Secret with the keys in status.${mover}.${keys}, which takes it
          seconds. Check that it is running, and read its log.
      - name: WaitingForDeployment
        description: Waiting for the syncthing Deployment
        when: "mover == 'syncthing' && !deployment.exists(d, has(d.status.availableReplicas))"
        waitsOn: [deployment, dataClaim, otherClaim]
      - name: Syncing
        description: Syncthing is running
        when: "mover == 'syncthing'"
        waitsOn: [deployment]
        long: true
      - name: Paused
        when: "spec.?paused.orValue(false)"
        long: true
      - name: WaitingForPVC
        description: Waiting for PVC to bind
        when: unbound
        waitsOn: [job, dataClaim, otherClaim]
      - name: WaitingForJob
        description: Waiting for Job to complete
        waitsOn: [job]
        long: true

    # VolSync posts these about the owner, so they outlive the step that they are about.
    evidence:
      - {reasons: [VolumeSnapshotNotBound], patience: default, while: "phase == 'CreatingSnapshot'"}
      - {reasons: [PersistentVolumeClaimNotBound], patience: default, while: "phase in ['WaitingForPVC', 'WaitingForDeployment'] && unbound"}
      - {reasons: [NoServiceAddressAssigned], patience: default, while: "phase == 'WaitingForServiceAddress'"}
      - {reasons: [SrcPVCTimeoutWaitingForCopyTrigger], while: "phase == 'WaitingForCopyTrigger'"}
      - {reasons: [TransferFailed], while: "phase in ['WaitingForJob', 'WaitingForPVC', 'Error'] && !jobDone"}

    findings:
      - reason: SyncError
        when: error
        message: ${sync.message}
      - reason: SyncError
        when: "sync.reason == 'Error' && (retried || (noDaemon && phase == 'Syncing'))"
        message: ${sync.message}
        since: "retried ? sync.lastTransitionTime : ''"
        patience: default
      - reason: MoverFailed
        when: "syncing && moverFailed && !triggerTimeout && phase != 'Paused' && !jobDone"
        slot: mover  # one finding with the pods' exit codes, however often the Job is made again
        twin: ContainerFailed
        message: "${moverLog != '' ? moverLog : 'The mover Job has failed, and left no log.'}"
      - reason: SrcPVCTimeoutWaitingForCopyTrigger
        when: "moverFailed && triggerTimeout && phase == 'WaitingForCopyTrigger'"
        message: ${moverLog}
      - reason: PeerNotConnected
        forEach: "phase == 'Syncing' ? status.?syncthing.peers.orValue([]).filter(p, !p.?connected.orValue(false)) : []"
        slot: ${each.?ID.orValue('')}
        patience: default
        message: Syncthing peer ${each.?ID.orValue('')} at ${each.?address.orValue('an unknown address')} is not connected.
      - reason: Stalled
        type: stall
        idle: true
        when: >-
          !external && (has(spec.?trigger.manual) ? spec.trigger.manual != status.?lastManualSync.orValue('')
            : has(status.nextSyncTime))
        since: "has(spec.?trigger.manual) ? '' : status.nextSyncTime"
        patience: stall
        message: A sync is due, but the VolSync operator has not started it. Check that the operator is running.

      - &never
        reason: NoMover
        type: check
        hopeless: true
        when: "movers.size() == 0 && !external"
        message: "No mover is set. Set one of spec.rclone, spec.restic, spec.rsync, spec.rsyncTLS${source ? ', spec.syncthing' : ''} or spec.external."
      - <<: *never
        reason: SeveralMovers
        when: "movers.size() + (has(spec.external) ? 1 : 0) > 1"
        message: "Several movers are set: ${movers + (has(spec.external) ? ['external'] : [])}. Remove all but one from the spec."
      - <<: *never
        reason: CopyMethodUnset
        when: "!(mover in ['', 'syncthing']) && copyMethod == ''"
        message: "spec.${mover}.copyMethod is not set, and has no default. Set it to Snapshot${source ? ', Clone' : ''} or Direct."
      - <<: *never
        reason: CloneOnDestination
        when: "!source && copyMethod == 'Clone'"
        message: A destination does not support copyMethod Clone, and fails after each transfer. Set spec.${mover}.copyMethod to Snapshot or Direct.
      - <<: *never
        reason: SourcePVCUnset
        when: "source && mover != '' && spec.?sourcePVC.orValue('') == ''"
        message: spec.sourcePVC is not set. Set it to the claim that is to be replicated.
      - <<: *never
        reason: MoverIncomplete
        forEach: >-
          [{'rclone': ['rcloneConfig', 'rcloneConfigSection', 'rcloneDestPath'], 'restic': ['repository']}[?mover].orValue([])
            .filter(f, config[?f].orValue('') == '')].filter(unset, unset.size() > 0)
        when: true
        message: "spec.${mover} lacks ${each}. Set ${each.size() == 1 ? 'it' : 'them'}."
      - <<: *never
        reason: DestinationVolumeUnset
        forEach: "source || mover == '' || has(config.destinationPVC) ? [] : [['accessModes', 'capacity'].filter(f, !(f in config))]"
        when: "each.size() > 0 && dataClaim.size() == 0"
        message: VolSync cannot create the destination claim without ${each}. Set accessModes and capacity, or destinationPVC, in spec.${mover}.
      - <<: *never
        reason: AddressHasPort
        when: "source && rsync && config.?address.orValue('').matches('^([^:]+|\\\\[.*\\\\]):[0-9]+$')"
        message: spec.${mover}.address is ${config.address}, but takes a host alone. Move the port to spec.${mover}.port.
      - <<: *never
        reason: PeersInvalid
        when: "peers.size() != peers.distinct().size() || status.?syncthing.ID.orValue('') in peers"
        message: spec.syncthing.peers holds a duplicate ID, or this instance's own. List each other peer once.
      - &check
        reason: AddressUnset
        type: check
        # rsync can also be set up the other way round, with the destination connecting to the source.
        when: "source && rsync && config.?address.orValue('') == '' && (mover == 'rsyncTLS' || !has(config.serviceType))"
        message: spec.${mover}.address is not set, so the mover has nowhere to send to. Set it to the destination's status.${mover}.address.
      - <<: *check
        reason: KeysNotShared
        when: "source && rsync && has(config.address) && !(keys in config) && moverFailed"
        message: >-
          spec.${mover}.${keys} is not set, so VolSync has generated keys of its own. Unless those were copied to the
          destination, copy the destination's Secret here and name it there.
      - <<: *check
        reason: ClaimCannotResize
        forEach: resizes
        when: >-
          quantity(each.wants) < quantity(each.has)
          || resizedClass.exists(c, c.metadata.name == each.class && !c.?allowVolumeExpansion.orValue(false))
        slot: ${each.name}
        message: >-
          spec.${mover}.${each.field} is ${each.wants}, but PersistentVolumeClaim ${each.name} has ${each.has} and
          ${quantity(each.wants) < quantity(each.has) ? 'cannot shrink' : 'StorageClass ' + each.class + ' does not allow expansion'}.
          Set it back, or delete the claim so that it is made anew.
      - <<: *check
        reason: PodSecurityForbidsMover
        when: "mover != '' && restricted && (mover == 'rsync' || privileged || !confined)"
        quiet: hasPods
        message: >-
          Namespace ${owner.metadata.namespace} enforces the restricted Pod Security level, which refuses the mover's pod.
          ${mover == 'rsync' ? 'The rsync mover runs as root: use rsyncTLS, or relax the level'
            : privileged ? 'Remove its annotation volsync.backube/privileged-movers, or relax the level'
            : 'Set runAsNonRoot, runAsUser and seccompProfile in spec.' + mover + '.moverSecurityContext'}.
      - <<: *check
        reason: ClaimInExclusiveUse
        when: "dataClaim.exists(c, 'ReadWriteOncePod' in c.spec.?accessModes.orValue([])) && users.exists(p, has(p.spec.nodeName))"
        quiet: "!(phase in ['WaitingForJob', 'WaitingForPVC', 'WaitingForDeployment', 'Error'])"
        message: >-
          PersistentVolumeClaim ${dataName} is ReadWriteOncePod and in use by Pod ${users.map(p, p.metadata.name)}, so the
          mover cannot mount it. Use copyMethod Snapshot${source ? ' or Clone' : ''}, or stop that pod.
      - <<: *check
        reason: ClaimUserUnscheduled
        when: >-
          (!syncing || job.size() == 0) && users.size() > 0 && users.all(p, !has(p.spec.nodeName))
          && !dataClaim.exists(c, 'ReadWriteMany' in c.spec.?accessModes.orValue([]))
        patience: default
        message: >-
          The mover has to run beside Pod ${users.map(p, p.metadata.name)}, which uses PersistentVolumeClaim ${dataName}
          but is not scheduled. Get that pod running, or delete it.

    # What VolSync will create, so that the checks on claims and snapshots can speak before it does.
    plans:
      - kind: PersistentVolumeClaim
        name: ${dataName}
        when: "copies || (!source && mover != '' && !has(config.destinationPVC) && dataClaim.size() == 0)"
        spec: >-
          {?'storageClassName': source ? config.?storageClassName.or(sourceClaim[?0].spec.storageClassName) : config.?storageClassName,
           'resources': {'requests': {?'storage': config.?capacity}},
           ?'dataSource': source ? optional.of({'kind': 'PersistentVolumeClaim', 'name': spec.?sourcePVC.orValue('')}) : optional.none()}
        quiet: "phase == 'WaitingForCleanup' || dataClaim.exists(c, healthy(c))"
      - kind: PersistentVolumeClaim
        name: "volsync-${mover == 'restic' ? (source ? 'src-' : 'dst-') + name + '-cache' : name + '-config'}"
        when: "(has(config.cacheStorageClassName) || has(config.configStorageClassName)) && otherClaim.size() == 0"
        spec: "{?'storageClassName': config.?cacheStorageClassName.or(config.?configStorageClassName)}"
      - kind: VolumeSnapshot
        name: "${source ? copyName : dataName}"
        when: "copyMethod == 'Snapshot'"
        spec: >-
          {'source': {'persistentVolumeClaimName': source ? spec.?sourcePVC.orValue('') : dataName},
           ?'volumeSnapshotClassName': config.?volumeSnapshotClassName}
        quiet: "phase == 'WaitingForCleanup' || (sourceSnapshot + imageSnapshot).size() > 0"

    # Not before VolSync's own is there: scripts read conditions[0].
    conditions:
      - {type: eventwatch/Progressing, shows: progress, when: "sync.status != ''"}
      - {type: eventwatch/Misconfigured, shows: checks, when: "sync.status != ''"}

  # A claim that the volume populator fills. Its ReplicationDestination is idle by then, so it is an owner itself.
  - apiVersion: v1
    kind: PersistentVolumeClaim
    select: "owner.spec.?dataSourceRef.kind.orValue('') == 'ReplicationDestination'"
    let:
      latest: "destination[?0].status.latestImage.orValue({})"
      imageMethod: "destination.map(d, d.spec.map(m, m in ['rclone', 'restic', 'rsync', 'rsyncTLS'], d.spec[m].?copyMethod.orValue(''))).flatten()"
    active: "owner.status.?phase.orValue('Pending') == 'Pending'"
    objects:
      destination:
        apiVersion: volsync.backube/v1alpha1
        kind: ReplicationDestination
        name: ${owner.spec.dataSourceRef.name}
        missing: Create it, or correct the claim's dataSourceRef.
      class:
        kind: StorageClass
        name: ${owner.spec.?storageClassName.orValue('')}
        missing: Create the class, or make the claim anew with one that exists.
      image:
        kind: VolumeSnapshot
        what: latest image
        name: "${latest.?kind.orValue('') == 'VolumeSnapshot' ? latest.name : ''}"
        missing: It is the ReplicationDestination's latestImage. Run another sync to make a new one.
      prime:
        kind: PersistentVolumeClaim
        what: populator's PVC
        name: vs-prime-${owner.metadata.uid}
        required: true
        evidence:
          - {reasons: [ClaimLost], ignore: true}  # its volume is handed to the user's claim
          - {reasons: [ProvisioningFailed], patience: default}
    phases:
      - name: Bound
        idle: true
      - name: WaitingForConsumer
        description: Waiting for a pod that uses the claim
        when: >-
          class.exists(c, c.?volumeBindingMode.orValue('') == 'WaitForFirstConsumer')
          && !('volume.kubernetes.io/selected-node' in owner.metadata.?annotations.orValue({}))
        long: true
      - name: WaitingForImage
        description: Waiting for the ReplicationDestination's first snapshot
        when: "latest.?kind.orValue('') != 'VolumeSnapshot'"
        long: true
      - name: Populating
        description: Filling the claim from the snapshot
        waitsOn: [prime, image, owner]
    evidence:
      - {reasons: [ExternalProvisioning], ignore: true}  # the provisioner leaves such a claim to the populator
      - {reasons: [VolSyncPopulatorReplicationDestinationMissing], patience: default, while: "destination.size() == 0"}
      - {reasons: [VolSyncPopulatorReplicationDestinationNoLatestImage], patience: default, while: "phase == 'WaitingForImage'"}
      - {reasons: [VolSyncPopulatorError], while: "phase == 'WaitingForImage'"}
      - {reasons: [VolSyncPopulatorPVCCreationError], while: "prime.size() == 0"}
    findings:
      - reason: PopulatorNeedsSnapshot
        type: check
        when: "imageMethod.exists(m, m != 'Snapshot')"
        message: >-
          ReplicationDestination ${destination[0].metadata.name} does not have copyMethod Snapshot, so it never makes the
          snapshot that this claim is filled from. Set its copyMethod to Snapshot.
      - reason: PopulatorNeedsCSI
        type: check
        when: "class.exists(c, c.provisioner.startsWith('kubernetes.io/'))"
        message: >-
          StorageClass ${class[0].metadata.name} has the in-tree provisioner ${class[0].provisioner}, which the volume
          populator ignores. Make the claim anew with a class of a CSI driver.
