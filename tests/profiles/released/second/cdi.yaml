version: 1
name: cdi
description: DataVolumes of the Containerized Data Importer
owners:
  - apiVersion: cdi.kubevirt.io/v1beta1
    kind: DataVolume
    fields:
      step: owner.status.phase
      targetUid: target[0].metadata.uid
      targetNotes: target[0].metadata.annotations or {}
      migrationUid: owner.metadata.labels.migration
      vmId: owner.metadata.labels.vmID
    let:
      bound: condition(owner, 'Bound')
      running: condition(owner, 'Running')
      populated: (targetNotes['cdi.kubevirt.io/storage.usePopulator'] or '') == 'true'
      source: cdiSource(owner, dataSource)
      sourceNamespace: targetNotes['cdi.kubevirt.io/dataSourceNamespace'] or source.namespace
      copying: step in ['ImportInProgress', 'CloneInProgress', 'UploadInProgress']
      refused: bound.status == 'False' && (bound.reason.startsWith('Err') || bound.reason == 'ClaimLost')
      # The condition also holds whatever keeps the pod from running, which the pod says better.
      crashed: >-
        running.status == 'False' && running.message != '' && step != 'Paused'
          && (step == 'Failed' || running.reason.matches('(Error|Failed|OOMKilled|CrashLoopBackOff)$'))
      # CDI makes no pod while another uses the claim, and says so only in events on a claim that may be bound.
      podsLacking: >-
        (source.clone ? sourcePod : pod).size() == 0
          && (copying || step.endsWith('Scheduled') || step in ['', 'Pending', 'PVCBound'])
      vms: (migration[0].status.vms or []).filter(v, v.?id.orValue('') == vmId)
      ownerVm: ownerNamed(owner, ['VirtualMachine'])
    active: step != 'Succeeded'
    failed: step == 'Failed'
    end: changedAt(owner, 'Ready')
    phase: ${step or 'Pending'}
    progress: {percent: "item.status.progress or ''", when: copying}
    parent: migration
    tags: {vm: "${vms[0].name or ownerVm}"}
    operator: [operatorPod, operatorDeployment]

    objects:
      target:
        kind: PersistentVolumeClaim
        what: target PVC
        name: ${owner.status.claimName or owner.metadata.name}
        required: sourceVolume.size() == 0
        # A populator leaves it Pending until the end, and does the work on other objects.
        healthy: anyHealthy([item]) || (populated && (work + snapshot + sourceVolume).size() > 0)
        evidence:
          - {message: '^\[[a-z-]+-[0-9a-f-]+\] : ', while: work.size() == 0}  # the work claim's events, repeated
          - {reasons: [ExternalProvisioning], while: "!populated"}
          - {reasons: [ErrImportFailed], while: "!crashed && pod.size() == 0 && !anyHealthy(target)"}
          - &inUse {reasons: [ImportTargetInUse, UploadTargetInUse, CloneSourceInUse], while: podsLacking}
      work:
        kind: PersistentVolumeClaim
        what: work PVC
        when: populated
        namespace: "${source.clone ? sourceNamespace : owner.metadata.namespace}"
        name: "${source.clone ? 'tmp-pvc' : 'prime'}-${targetUid}"
        evidence:
          - {reasons: [ClaimLost], ignore: true}  # its volume is handed to the target
          - {reasons: [ErrImportFailed], ignore: true}  # the Running condition has the same
          - *inUse
      snapshot:
        kind: VolumeSnapshot
        what: clone's snapshot
        when: targetUid != '' && source.clone
        namespace: ${sourceNamespace}
        name: tmp-snapshot-${targetUid}
      pod:
        kind: Pod
        what: transfer Pod
        forEach: cdiPods(step, work + target)
        namespace: ${each.namespace}
        name: ${each.name}
        slot: transfer
        required: copying
        evidence:
          - {message: "(?i)with code 42\\b|scratch space required", ignore: true}  # it asks for scratch space by exiting
      sourcePod:
        kind: Pod
        what: clone's source Pod
        forEach: "!source.clone ? [] : work.size() > 0 ? work : target"
        namespace: ${sourceNamespace}
        name: ${each.metadata.uid}-source-pod
        required: step == 'CloneInProgress'
      dataSource:
        kind: DataSource
        when: step != 'Succeeded'
        namespace: ${owner.spec.sourceRef.namespace or owner.metadata.namespace}
        name: ${owner.spec.sourceRef.name or ''}
      neededDataSource: {like: dataSource, when: step != 'Succeeded' && target.size() == 0, missing: Create it.}
      sourceVolume:  # a clone begins when its source has been filled
        kind: DataVolume
        what: source DataVolume
        when: source.pvc != '' && work.size() == 0
        namespace: ${source.namespace}
        name: ${source.pvc}
        where: (item.status.phase or '') != 'Succeeded'
      sourceClaim:
        kind: PersistentVolumeClaim
        what: source PVC
        when: step != 'Succeeded' && (work + snapshot + sourceVolume + pod).size() == 0 && !anyHealthy(target)
        namespace: ${source.namespace}
        name: ${source.pvc}
        missing: Create it, or make the DataVolume anew with another source.
      sourceSnapshot: {like: sourceClaim, kind: VolumeSnapshot, what: source snapshot, name: "${source.snapshot}"}
      migration:
        apiVersion: forklift.konveyor.io/v1beta1
        kind: Migration
        when: migrationUid != '' && vmId != '' && step != 'Succeeded'
        namespace: "*"
        fieldSelector: {metadata.uid: ["${migrationUid}"]}
      operatorPod: {kind: Pod, what: CDI controller, namespace: "*", labels: {cdi.kubevirt.io: cdi-deployment}}
      operatorDeployment: {like: operatorPod, kind: Deployment}

    phases:
      - own: [WaitForFirstConsumer]  # CDI stays in it until the claim is bound
        when: "'volume.kubernetes.io/selected-node' in targetNotes"
        waitsOn: [target]
      - {own: [WaitForFirstConsumer, PendingPopulation], long: true, endless: Nothing is provisioned until a pod uses the claim}
      - {own: [UploadReady], waitsOn: [pod], long: true, endless: It waits for a user to upload an image}
      - {own: [Paused], long: true, endless: It waits for its next checkpoint}
      # In these CDI's own pods copy nothing. A driver that copies shows on the claim or the snapshot.
      - own: [SnapshotForSmartCloneInProgress, CloneFromSnapshotSourceInProgress, SmartClonePVCInProgress, CSICloneInProgress,
          ExpansionInProgress, NamespaceTransferInProgress, PrepClaimInProgress, RebindInProgress]
        waitsOn: [pod, sourcePod, work, snapshot, sourceSnapshot, target]
      - when: step.endsWith('InProgress')
        waitsOn: [pod, sourcePod, work, snapshot, target]
        long: true
      - waitsOn: [pod, sourcePod, work, snapshot, sourceVolume, sourceClaim, sourceSnapshot, target]

    # CDI posts each new message of a condition as a Warning, that of a success too.
    evidence:
      - {reasons: [ErrClaimNotValid, ErrExceededQuota], while: "bound.reason == reason || target.size() == 0"}
      - {reasons: [Error, CrashLoopBackOff, ErrImportFailed], while: "!crashed && pod.size() == 0"}

    findings:
      - reason: ${bound.reason}
        when: refused
        message: ${bound.message}
        since: "target.size() == 0 ? bound.lastTransitionTime : ''"
        patience: default
      - reason: ${running.reason}  # the API server has refused one of CDI's pods
        when: >-
          running.status == 'False' && running.reason.matches('^Err[A-Z][A-Za-z]+$') && running.message != ''
            && (pod.size() == 0 || (source.clone && sourcePod.size() == 0)) && !running.reason.contains('Image')
        message: ${running.message}
        since: running.lastTransitionTime
        patience: default
      - reason: TransferFailed  # a failing import restarts for ever, and this message is cleared at each restart
        when: crashed
        slot: transfer
        twin: ContainerFailed
        attempt: true
        message: ${running.message}
        since: running.lastTransitionTime
      - reason: DataSourceNotReady
        when: target.size() == 0 && dataSource.exists(d, condition(d, 'Ready').status == 'False') && sourceVolume.size() == 0
        about: {like: dataSource, shared: true}
        message: "DataSource ${names(dataSource)} is not ready: ${condition(dataSource[0], 'Ready').message}"
        patience: default
      - reason: Stalled
        type: stall
        when: copying && 'Succeeded' in phasesOf(pod)
        since: changedAt(pod, 'Ready')
        patience: stall
        message: Pod ${names(pod)} has finished, but CDI has not gone on. Check that its controller is running.
