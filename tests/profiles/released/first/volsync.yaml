version: 1
name: volsync
description: VolSync 0.7 and later, with all five movers and the volume populator
owners:
  - apiVersion: volsync.backube/v1alpha1
    kind: [ReplicationSource, ReplicationDestination]
    let:
      # What the spec asks for.
      name: "owner.metadata.?name.orValue('')"
      spec: "owner.?spec.orValue({})"
      source: "owner.kind == 'ReplicationSource'"
      sourceName: "spec.?sourcePVC.orValue('')"
      movers: "['external', 'rclone', 'restic', 'rsync', 'rsyncTLS', 'syncthing'].filter(m, m in spec)"
      external: "movers == ['external']"
      mover: "movers.size() == 1 && !external ? movers[0] : ''"
      config: "spec[?mover].orValue({})"
      rsync: "mover in ['rsync', 'rsyncTLS']"
      keys: "mover == 'rsync' ? 'sshKeys' : 'keySecret'"
      copyMethod: "config.?copyMethod.orValue('')"
      copies: "source && copyMethod in ['Snapshot', 'Clone']"
      direct: "copyMethod in ['Direct', 'None'] || mover == 'syncthing'"
      makesVolume: "!source && mover != '' && !has(config.destinationPVC)"
      manual: "spec.?trigger.manual.orValue('')"
      peers: "config.?peers.orValue([]).map(p, p.?ID.orValue(''))"

      # What the status says.
      status: "owner.?status.orValue({})"
      sync: "condition(owner, 'Synchronizing')"
      syncing: "has(status.lastSyncStartTime)"
      moverLog: "status.?latestMoverStatus.logs.orValue('').trim()"
      triggerTimeout: "moverLog.startsWith('Timed out waiting for copy-trigger')"
      moverFailed: "status.?latestMoverStatus.result.orValue('') == 'Failed' && !triggerTimeout"

      # Errors that the next reconcile puts right, and those of a syncthing that is still starting.
      retried: "sync.message.matches('the object has been modified|already exists$|Deleting object so it can be recreated')"
      noAddress: "mover == 'syncthing' && sync.message.contains('could not get an address for the service')"
      noDaemon: "mover == 'syncthing' && sync.message.startsWith('Get \"https://volsync-')"
      error: "sync.reason == 'Error' && !retried && !noAddress && !noDaemon"
      notFound: "sync.message.endsWith('\" not found')"
      # An Error between two syncs follows another False reason, and so keeps that one's time.
      errorTime: "syncing || !has(status.lastSyncTime) ? sync.lastTransitionTime : ''"

      # The volumes.
      copyName: "'volsync-' + name + '-src'"
      dataName: >-
        source ? (copies ? copyName : sourceName)
          : config.?destinationPVC.orValue('volsync-' + name + (rsync ? '-dst' : '-dest'))
      own: "mover == 'restic' ? 'cache' : 'config'"
      ownName: "'volsync-' + (mover != 'restic' ? '' : source ? 'src-' : 'dst-') + name + '-' + own"
      ownClass: "config[?own + 'StorageClassName'].orValue(config.?storageClassName.orValue(''))"
      sourceNotes: "sourceClaim[?0].metadata.annotations.orValue({})"
      copy: "copyMethod == 'Snapshot' ? sourceSnapshot : dataClaim"
      snapshotBound: "(sourceSnapshot + imageSnapshot).exists(s, has(s.?status.boundVolumeSnapshotContentName))"
      unbound: >-
        dataClaim.size() == 0 || (mover == 'restic' && ownClaim.size() == 0 && job.size() == 0)
          || (dataClaim + ownClaim).exists(c, c.status.?phase.orValue('') != 'Bound')
      accessModes: "dataClaim[?0].spec.accessModes.orValue([])"
      sized: >-
        (own + 'Capacity' in config ? ownClaim.map(c, {'claim': c, 'field': own + 'Capacity'}) : [])
          + (makesVolume && has(config.capacity) ? dataClaim.map(c, {'claim': c, 'field': 'capacity'}) : [])
      sizes: >-
        sized.filter(s, healthy(s.claim)).map(s, {'name': s.claim.metadata.name, 'field': s.field, 'wants': config[s.field],
          'has': s.claim.spec.resources.?requests.storage.orValue(config[s.field]),
          'class': s.claim.spec.?storageClassName.orValue('')})
      resizes: "sizes.filter(s, quantity(s.has) != quantity(s.wants))"

      # The mover, and what may keep its pod out.
      jobStatus: "job[?0].status.orValue({})"
      jobDone: "has(jobStatus.succeeded)"
      hasPods: "['active', 'failed', 'succeeded'].exists(f, f in jobStatus) || deployment.exists(d, has(d.status.replicas))"
      availableTime: "deployment.map(d, condition(d, 'Available').lastTransitionTime)"
      daemonTimes: "availableTime + daemonPod.map(p, condition(p, 'Ready').lastTransitionTime) + [sync.lastTransitionTime]"
      restricted: "ns[?0].metadata.labels[?'pod-security.kubernetes.io/enforce'].orValue('') == 'restricted'"
      nsNotes: "ns[?0].metadata.annotations.orValue({})"
      privileged: "nsNotes[?'volsync.backube/privileged-movers'].orValue('').lowerAscii() == 'true'"
      confined: >-
        'openshift.io/sa.scc.uid-range' in nsNotes || (config.?moverSecurityContext.runAsNonRoot.orValue(false)
          && config.?moverSecurityContext.seccompProfile.type.orValue('') in ['RuntimeDefault', 'Localhost'])
      securityRemedy: >-
        mover == 'rsync' ? 'The rsync mover runs as root: use rsyncTLS, or relax the level'
          : privileged ? 'Remove its annotation volsync.backube/privileged-movers, or relax the level'
          : 'Set runAsNonRoot, runAsUser and seccompProfile in spec.' + mover + '.moverSecurityContext'
      users: >-
        claimUser.filter(p, !(p.status.?phase.orValue('') in ['Succeeded', 'Failed'])
          && p.metadata.?labels[?'app.kubernetes.io/created-by'].orValue('') != 'volsync')
      required: "{'rclone': ['rcloneConfig', 'rcloneConfigSection', 'rcloneDestPath'], 'restic': ['repository']}"
      lacking: "required[?mover].orValue([]).filter(f, config[?f].orValue('') == '')"
      lackingForVolume: "['accessModes', 'capacity'].filter(f, config[?f].orValue([]) == [])"

    # An owner that is misconfigured from the start never gets a lastSyncStartTime.
    active: "!external && (syncing || !(sync.reason in ['WaitingForSchedule', 'WaitingForManual']))"
    start: "status.?lastSyncStartTime.orValue('')"
    recurring: true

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
        when: "mover != ''"
        name: ${dataName}
        required: true
        evidence: &slowStorage  # a driver that is still copying says these in a healthy sync, too
          - reasons: [ProvisioningFailed, FailedAttachVolume, FailedMount]
            patience: default
      ownClaim:
        kind: PersistentVolumeClaim
        what: mover's own PVC
        when: "mover in ['restic', 'syncthing']"
        ownedBy: owner
        where: "item.metadata.name.endsWith('-' + own)"
        required: "job.size() == 0"
        evidence: *slowStorage
      sourceSnapshot:
        kind: VolumeSnapshot
        what: source snapshot
        when: "source && copyMethod == 'Snapshot'"
        name: ${copyName}
        required: true
      imageSnapshot:  # the one that is to replace latestImage
        kind: VolumeSnapshot
        what: destination snapshot
        when: "!source && copyMethod == 'Snapshot' && jobDone"
        ownedBy: owner
        where: >-
          item.metadata.name != status.?latestImage.name.orValue('') && !has(item.metadata.deletionTimestamp)
            && !('volsync.backube/cleanup' in item.metadata.?labels.orValue({}))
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
        when: "!(mover in ['', 'syncthing'])"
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
      moverPod: {kind: Pod, ownedBy: job}
      daemonPod: {kind: Pod, mounts: "${ownName}"}
      claimUser: {kind: Pod, when: "mover != '' && !copies", mounts: "${dataName}"}
      resizedClass: {kind: StorageClass, forEach: resizes, name: "${each.class}"}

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
        since: errorTime
        waitsOn: [job, deployment, sourceSnapshot, imageSnapshot, dataClaim, ownClaim]
        waitsFor: "VolSync says: ${sync.message}"
      - name: WaitingForCopyTrigger
        description: Waiting for the copy trigger
        when: >-
          syncing && copies && 'volsync.backube/use-copy-trigger' in sourceNotes
            && sourceNotes[?'volsync.backube/latest-copy-status'].orValue('') == 'WaitingForTrigger' && copy.size() == 0
        since: "sourceNotes[?'volsync.backube/latest-copy-trigger-waiting-since'].orValue('')"
        waitsFor: Give annotation volsync.backube/copy-trigger of PersistentVolumeClaim ${sourceName} a new value.
      - name: WaitingForCleanup
        description: Cleaning up
        when: "sync.reason == 'CleaningUp' || (!syncing && sync.reason == 'Error') || oldSnapshot.size() + oldClaim.size() > 0"
        since: "sync.reason == 'CleaningUp' ? sync.lastTransitionTime : ''"
        waitsOn: [oldSnapshot, oldClaim]
      - name: CreatingSnapshot
        description: Creating Snapshot
        when: >-
          copyMethod == 'Snapshot'
            && (source ? !(snapshotBound && sourceSnapshot.all(s, s.?status.readyToUse.orValue(true))) : jobDone)
        since: "source ? '' : jobStatus.?completionTime.orValue('')"
        waitsOn: [sourceSnapshot, imageSnapshot]
      - name: WaitingForServiceAddress
        description: Waiting for the Service's address
        when: "noAddress || (rsync && (mover == 'rsync' ? !has(config.address) : !source) && !has(status[?mover].address))"
        waitsOn: [service]
        waitsFor: Check the cluster's load balancer, or set spec.${mover}.serviceType to ClusterIP.
      - name: CreatingKeys
        description: Creating keys
        when: "rsync && !(keys in config) && !(keys in status[?mover].orValue({}))"
        waitsFor: >-
          The VolSync operator has not published the Secret with the keys in status.${mover}.${keys}, which takes it
          seconds. Check that it is running, and read its log.
      - name: WaitingForDeployment
        description: Waiting for the syncthing Deployment
        when: "mover == 'syncthing' && !deployment.exists(d, has(d.status.availableReplicas))"
        since: "availableTime[?0].orValue('')"
        waitsOn: [deployment, dataClaim, ownClaim]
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
        since: "moverPod.map(p, condition(p, 'PodScheduled').lastTransitionTime)[?0].orValue('')"
        waitsOn: [job, dataClaim, ownClaim]
      - name: WaitingForJob
        description: Waiting for Job to complete
        waitsOn: [job]
        long: true

    # VolSync posts these about the owner, so they outlive the step that they are about.
    evidence:
      - reasons: [VolumeSnapshotNotBound]
        patience: default
        while: "phase == 'CreatingSnapshot' && !snapshotBound"
      - reasons: [PersistentVolumeClaimNotBound]
        patience: default
        while: "phase in ['WaitingForPVC', 'WaitingForDeployment'] && unbound"
      - reasons: [NoServiceAddressAssigned]
        patience: default
        while: "phase == 'WaitingForServiceAddress'"
      - reasons: [SrcPVCTimeoutWaitingForCopyTrigger]
        while: "phase == 'WaitingForCopyTrigger'"
      - reasons: [TransferFailed]
        while: "phase in ['WaitingForJob', 'WaitingForPVC', 'Error'] && !jobDone"

    findings:
      - reason: SyncError
        when: "error && !notFound"
        message: ${sync.message}
      - reason: SyncError  # what is applied together with the owner may come a moment after it
        when: "sync.reason == 'Error' && (retried || (error && notFound))"
        message: ${sync.message}
        since: errorTime
        patience: default
      - reason: SyncError
        when: "sync.reason == 'Error' && noDaemon && phase == 'Syncing'"
        message: ${sync.message}
        since: "daemonTimes.sort().reverse()[0]"
        patience: default
      - &moverFailure
        reason: MoverFailed
        when: "syncing && moverFailed && phase != 'Paused' && !jobDone"
        slot: mover  # one finding with the pods' exit codes, however often the Job is made again
        twin: ContainerFailed
        message: "${moverLog != '' ? moverLog : 'The mover Job has failed, and left no log.'}"
      - <<: *moverFailure  # one lost pod is a drained node, and no fault
        when: >-
          phase == 'WaitingForJob' && jobStatus.?failed.orValue(0) > 1 && !jobDone && !moverFailed
            && !moverPod.exists(p, p.status.?phase.orValue('') == 'Failed')
        patience: 5s
        message: >-
          ${jobStatus.failed} pods of Job ${job[0].metadata.name} have failed and are gone. Check whether something
          evicts or deletes them.
      - reason: SrcPVCTimeoutWaitingForCopyTrigger
        when: "triggerTimeout && phase == 'WaitingForCopyTrigger'"
        message: ${moverLog}. Give its annotation volsync.backube/copy-trigger a new value.
      - reason: PeerNotConnected
        forEach: "phase == 'Syncing' ? status.?syncthing.peers.orValue([]).filter(p, !p.?connected.orValue(false)) : []"
        slot: ${each.?ID.orValue('')}
        patience: default
        message: >-
          Syncthing peer ${each.?ID.orValue('')} at ${each.?address.orValue('an unknown address')} is not connected.
          Check that it runs, can be reached there, and lists this instance as a peer.
      - reason: Stalled
        type: stall
        idle: true
        when: "!external && (manual != '' ? manual != status.?lastManualSync.orValue('') : has(status.nextSyncTime))"
        since: "manual != '' ? '' : status.nextSyncTime"
        patience: stall
        message: A sync is due, but the VolSync operator has not started it. Check that the operator is running.
      - reason: Stalled
        type: stall
        when: "phase == 'WaitingForJob' && jobDone"
        since: "jobStatus.?completionTime.orValue('')"
        patience: stall
        message: >-
          Job ${job[0].metadata.name} has completed, but the VolSync operator has not finished the sync. Check that the
          operator is running.

      # What can never work, whatever else is created.
      - &never
        reason: NoMover
        type: check
        hopeless: true
        when: "movers.size() == 0"
        message: >-
          No mover is set. Set one of spec.rclone, spec.restic, spec.rsync, spec.rsyncTLS${source ? ', spec.syncthing' : ''}
          or spec.external.
      - <<: *never
        reason: SeveralMovers
        when: "movers.size() > 1"
        message: "Several movers are set: ${movers}. Remove all but one from the spec."
      - <<: *never
        reason: CopyMethodUnset
        when: "!(mover in ['', 'syncthing']) && copyMethod == ''"
        message: >-
          spec.${mover}.copyMethod is not set, and has no default. Set it to Snapshot${source ? ', Clone' : ''} or Direct.
      - <<: *never
        reason: CloneOnDestination
        when: "!source && copyMethod == 'Clone'"
        message: >-
          A destination does not support copyMethod Clone, and fails after each transfer. Set spec.${mover}.copyMethod
          to Snapshot or Direct.
      - <<: *never
        reason: SourcePVCUnset
        when: "source && mover != '' && sourceName == ''"
        message: spec.sourcePVC is not set. Set it to the claim that is to be replicated.
      - <<: *never
        reason: MoverIncomplete
        when: "lacking.size() > 0"
        message: "spec.${mover} lacks ${lacking}. Set ${lacking.size() == 1 ? 'it' : 'them'}."
      - <<: *never
        reason: DestinationVolumeUnset
        when: "makesVolume && lackingForVolume.size() > 0"
        quiet: "dataClaim.size() > 0 && !error"  # a mover that runs already is not disturbed
        message: >-
          VolSync cannot create the destination claim without ${lackingForVolume}. Set accessModes and capacity, or
          destinationPVC, in spec.${mover}.
      - <<: *never
        reason: AddressHasPort
        when: "source && rsync && config.?address.orValue('').matches('^([^:]+|\\\\[.*\\\\]):[0-9]+$')"
        message: spec.${mover}.address is ${config.address}, but takes a host alone. Move the port to spec.${mover}.port.
      - <<: *never
        reason: PeersInvalid
        when: "peers.size() != peers.distinct().size() || status.?syncthing.ID.orValue('none') in peers"
        message: spec.syncthing.peers holds a duplicate ID, or this instance's own. List each other peer once.

      # What does not work as things are, and can wait while the owner is paused.
      - &check
        reason: AddressUnset  # often filled in once the destination has one
        type: check
        quiet: "phase == 'Paused'"
        when: "source && rsync && config.?address.orValue('') == ''"
        message: >-
          spec.${mover}.address is not set, so the mover has nowhere to send to. Set it to the destination's
          status.${mover}.address.
      - <<: *check
        reason: KeysNotShared
        when: "source && rsync && has(config.address) && !(keys in config) && moverFailed"
        message: >-
          spec.${mover}.${keys} is not set, so VolSync has generated keys of its own. Unless those were copied to the
          destination, copy the destination's Secret here and name it in that field.
      - <<: *check
        reason: DebugMoverEnabled
        when: "mover != '' && 'volsync.backube/enable-debug-mover' in owner.metadata.?annotations.orValue({})"
        message: Annotation volsync.backube/enable-debug-mover makes the mover sleep instead of working. Remove it.
      - <<: *check
        reason: ClaimCannotResize
        forEach: resizes
        when: >-
          quantity(each.wants) < quantity(each.has) || each.class == ''
            || resizedClass.exists(c, c.metadata.name == each.class && !has(c.allowVolumeExpansion))
        slot: ${each.name}
        message: >-
          spec.${mover}.${each.field} is ${each.wants}, but PersistentVolumeClaim ${each.name} has ${each.has} and
          ${quantity(each.wants) < quantity(each.has) ? 'cannot shrink' : each.class == '' ? 'no StorageClass to expand it'
          : 'StorageClass ' + each.class + ' does not allow expansion'}. Set it back, or delete the claim to have it made anew.
      - <<: *check
        reason: PodSecurityForbidsMover
        when: "mover != '' && restricted && (mover == 'rsync' || privileged || !confined) && !hasPods"
        # An exemption or a mutating webhook may let the pod in: after a good sync, wait until it has been tried.
        quiet: "phase == 'Paused' || (has(status.lastSyncTime) && !has(jobStatus.startTime))"
        message: >-
          Namespace ${owner.metadata.namespace} enforces the restricted Pod Security level, which refuses the mover's pod.
          ${securityRemedy}.
      - <<: *check
        reason: ClaimInExclusiveUse
        when: "'ReadWriteOncePod' in accessModes && users.exists(p, has(p.spec.nodeName))"
        quiet: "jobDone || !(phase in ['WaitingForJob', 'WaitingForPVC', 'WaitingForDeployment', 'Error'])"
        message: >-
          PersistentVolumeClaim ${dataName} is ReadWriteOncePod and in use by Pod ${users.map(p, p.metadata.name)}, so the
          mover cannot mount it. Stop that pod${source && mover != 'syncthing' ? ', or use copyMethod Snapshot or Clone' : ''}.
      - <<: *check
        reason: ClaimUserUnscheduled
        when: >-
          direct && users.size() > 0 && users.all(p, !has(p.spec.nodeName)) && !('ReadWriteMany' in accessModes)
            && (error || !hasPods)
        patience: default
        message: >-
          The mover has to run beside Pod ${users.map(p, p.metadata.name)}, which uses PersistentVolumeClaim ${dataName}
          but is not scheduled. Get that pod running, or delete it.

    # What VolSync will create, so that the checks on claims and snapshots can speak before it does.
    plans:
      - kind: PersistentVolumeClaim
        name: ${copyName}
        when: "copies && (sourceClaim.size() > 0 || has(config.storageClassName))"
        spec: >-
          {?'storageClassName': config.?storageClassName.or(sourceClaim[?0].spec.storageClassName),
           'resources': {'requests': {?'storage': config.?capacity}},
           'dataSource': {'kind': 'PersistentVolumeClaim', 'name': sourceName}}
        quiet: "phase == 'WaitingForCleanup' || dataClaim.exists(c, healthy(c))"
      - kind: PersistentVolumeClaim
        name: ${dataName}
        when: "makesVolume && !dataClaim.exists(c, healthy(c))"
        spec: "{?'storageClassName': dataClaim[?0].spec.storageClassName.or(config.?storageClassName)}"
        quiet: "phase == 'WaitingForCleanup'"
      - kind: PersistentVolumeClaim
        name: ${ownName}
        when: "mover in ['restic', 'syncthing'] && ownClass != '' && !ownClaim.exists(c, healthy(c))"
        spec: "{'storageClassName': ownClaim[?0].spec.storageClassName.orValue(ownClass)}"
        quiet: "phase == 'WaitingForCleanup'"
      - kind: VolumeSnapshot
        name: "${source ? copyName : dataName + '-<time>'}"
        when: "copyMethod == 'Snapshot'"
        spec: >-
          {'source': {'persistentVolumeClaimName': source ? sourceName : dataName},
           ?'volumeSnapshotClassName': config.?volumeSnapshotClassName}
        quiet: "phase == 'WaitingForCleanup' || (sourceSnapshot + imageSnapshot).size() > 0"

    # Not before VolSync's own is there: scripts read conditions[0].
    conditions:
      - {type: eventwatch/Progressing, shows: progress, when: "sync.status != ''"}
      - {type: eventwatch/Misconfigured, shows: checks, when: "sync.status != ''"}

  # A claim that the volume populator fills. Its ReplicationDestination is idle by then, so it is an owner itself.
  - apiVersion: v1
    kind: PersistentVolumeClaim
    select: >-
      owner.spec.?dataSourceRef.kind.orValue('') == 'ReplicationDestination'
        && owner.spec.dataSourceRef.?apiGroup.orValue('') == 'volsync.backube'
    let:
      pending: "owner.status.?phase.orValue('Pending') == 'Pending'"
      wanted: "destination[?0].spec.orValue({})"
      movers: "['rclone', 'restic', 'rsync', 'rsyncTLS'].filter(m, m in wanted)"
      latest: "destination[?0].status.latestImage.orValue({})"
      hasImage: "latest.?kind.orValue('') == 'VolumeSnapshot'"
      paused: "wanted.?paused.orValue(false)"
      # A restore may take hours, and reports its own troubles. A listener may wait for ever.
      restoring: "(has(wanted.restic) || has(wanted.rclone)) && !paused && has(destination[0].?status.lastSyncStartTime)"
    active: pending
    objects:
      destination:
        apiVersion: volsync.backube/v1alpha1
        kind: ReplicationDestination
        when: "pending && prime.size() == 0"
        name: ${owner.spec.dataSourceRef.?name.orValue('')}
        missing: Create it, or make the claim anew with another dataSourceRef.
      class:
        kind: StorageClass
        when: pending
        name: ${owner.spec.?storageClassName.orValue('')}
        missing: Create the class, or make the claim anew with one that exists.
      image:
        kind: VolumeSnapshot
        what: latest image
        name: "${hasImage ? latest.?name.orValue('') : ''}"
        missing: It is the ReplicationDestination's latestImage. Run another sync to make a new one.
      prime:
        kind: PersistentVolumeClaim
        what: populator's PVC
        name: vs-prime-${owner.metadata.?uid.orValue('')}
        required: true
        evidence:
          - {reasons: [ClaimLost], ignore: true}  # its volume is handed to the user's claim
          - {reasons: [ProvisioningFailed], patience: default}
    phases:
      - name: ${owner.status.phase}
        idle: true
      - name: WaitingForConsumer
        description: Waiting for a pod that uses the claim
        when: >-
          class.exists(c, c.?volumeBindingMode.orValue('') == 'WaitForFirstConsumer')
            && !('volume.kubernetes.io/selected-node' in owner.metadata.?annotations.orValue({}))
        long: true
      - name: WaitingForImage
        description: Waiting for the ReplicationDestination's first snapshot
        when: "prime.size() == 0 && !hasImage"
        long: true
      - name: Populating
        description: Filling the claim from the snapshot
        since: "prime[?0].metadata.creationTimestamp.orValue('')"
        waitsOn: [prime, image, owner]
    evidence:
      - reasons: [ExternalProvisioning]  # the provisioner leaves such a claim to the populator
        ignore: true
      - reasons: [VolSyncPopulatorReplicationDestinationMissing]
        patience: default
        while: "phase == 'WaitingForImage' && destination.size() == 0"
      - reasons: [VolSyncPopulatorReplicationDestinationNoLatestImage]
        patience: default
        while: "phase == 'WaitingForImage' && !restoring"
      - reasons: [VolSyncPopulatorError]
        while: "phase == 'WaitingForImage'"
      - reasons: [VolSyncPopulatorPVCCreationError]
        while: "prime.size() == 0"
    findings:
      - reason: VolSyncPopulatorReplicationDestinationNoLatestImage  # its event expires, and nobody else will speak
        when: "phase == 'WaitingForImage' && paused"
        patience: default
        message: ReplicationDestination ${destination[0].metadata.name} has no snapshot yet, and is paused. Unset spec.paused.
      - reason: PopulatorNeedsSnapshot
        type: check
        when: "!hasImage && movers.exists(m, wanted[m].?copyMethod.orValue('') != 'Snapshot')"
        message: >-
          ReplicationDestination ${destination[0].metadata.name} does not have copyMethod Snapshot, so it never makes the
          snapshot that this claim is filled from. Set its copyMethod to Snapshot.
      - reason: PopulatorNeedsCSI
        type: check
        when: "class.exists(c, c.?provisioner.orValue('').startsWith('kubernetes.io/'))"
        message: >-
          StorageClass ${class[0].metadata.name} has the in-tree provisioner ${class[0].provisioner}, which the volume
          populator ignores. Make the claim anew with a class of a CSI driver.
