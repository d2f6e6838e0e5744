version: 1
name: cdi
description: DataVolumes of the Containerized Data Importer
owners:
  - apiVersion: cdi.kubevirt.io/v1beta1
    kind: DataVolume
    let:
      step: "owner.?status.phase.orValue('')"
      bound: "condition(owner, 'Bound')"
      running: "condition(owner, 'Running')"
      targetUid: "target[?0].metadata.uid.orValue('')"
      populated: "target[?0].metadata.annotations[?'cdi.kubevirt.io/storage.usePopulator'].orValue('') == 'true'"
      podNames: >-
        (work + target).map(c, [?c.metadata.?annotations[?'cdi.kubevirt.io/storage.import.importPodName'],
          ?c.metadata.?annotations[?'cdi.kubevirt.io/storage.uploadPodName'], 'importer-' + c.metadata.name]).flatten()
      refused: "bound.status == 'False' && (bound.reason.startsWith('Err') || bound.reason == 'ClaimLost')"
      # Besides an error, the condition holds whatever keeps the pod from running, which the pod says better.
      crashed: >-
        running.status == 'False' && running.message != '' && step != 'Paused'
        && !running.reason.matches('^Completed$|^Scratch|Creating|Initializing|[Pp]ending|ImagePull|Unschedulable|InUse')
    active: "step != 'Succeeded'"
    failed: "step == 'Failed'"
    end: "condition(owner, 'Ready').lastTransitionTime"
    phase: "${step == '' ? 'Pending' : step}"

    objects:
      target:
        kind: PersistentVolumeClaim
        what: target PVC
        name: ${owner.?status.claimName.orValue(owner.metadata.name)}
        required: true
        working: populated  # then it is Pending until the end, by design
        evidence:
          - {message: '^\[[a-z-]+-[0-9a-f-]+\] : ', ignore: true}  # the work claim's events, repeated
          - {reasons: [ExternalProvisioning], while: "!populated"}
          - &echo {reasons: [ErrImportFailed], while: "!crashed && pod.size() == 0"}
          - &slowStorage {reasons: [ProvisioningFailed, FailedAttachVolume, ImportTargetInUse], patience: default}
      work:
        kind: PersistentVolumeClaim
        what: work PVC
        forEach: "populated ? ['prime-', 'tmp-pvc-'] : []"
        name: ${each}${targetUid}
        evidence:
          - {reasons: [ClaimLost], ignore: true}  # its volume is handed to the target
          - *echo
          - *slowStorage
      snapshot:
        kind: VolumeSnapshot
        what: clone's snapshot
        when: "targetUid != '' && has(owner.?spec.source.pvc)"
        namespace: ${owner.spec.source.pvc.?namespace.orValue(owner.metadata.namespace)}
        name: tmp-snapshot-${targetUid}
      pod:
        kind: Pod
        what: transfer Pod
        forEach: podNames
        name: ${each}
        slot: transfer
        evidence:
          - {message: "(?i)with code 42\\b|scratch space required", ignore: true}  # it asks for scratch space by exiting
          - *slowStorage
      sourcePod:
        kind: Pod
        what: clone's source Pod
        forEach: "has(owner.?spec.source.pvc) ? work + target : []"
        namespace: ${owner.spec.source.pvc.?namespace.orValue(owner.metadata.namespace)}
        name: ${each.metadata.uid}-source-pod

    phases:
      - own: [WaitForFirstConsumer, PendingPopulation, UploadReady, Paused]  # up to a user or a consumer
        long: true
      - when: "step.endsWith('InProgress')"
        waitsOn: &all [pod, sourcePod, work, snapshot, target]
        long: true
      - waitsOn: *all

    evidence:
      - {reasons: [ErrClaimNotValid, ErrExceededQuota], while: "bound.reason == reason || target.size() == 0"}
      - {reasons: [Error, CrashLoopBackOff, ErrImportFailed], while: "!crashed && pod.size() == 0"}
      - {reasons: [Pending], ignore: true}

    findings:
      - reason: ${bound.reason}
        when: refused
        message: ${bound.message}
        since: bound.lastTransitionTime
      - reason: TransferFailed  # a failing import restarts for ever, and this message is cleared at each restart
        when: crashed
        slot: transfer
        twin: ContainerFailed
        attempt: true
        message: ${running.message}
        since: running.lastTransitionTime
