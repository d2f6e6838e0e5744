# How an object is judged that no profile covers. The first owner is for any custom resource, and the second for any
# kind of Kubernetes' own that has no entry further down. Their kinds are filled in when one is asked about.
version: 1
name: conventions
description: Any object, by what Kubernetes and most operators agree on
common:
  let:
    says: conventions(owner)
    deleting: has(owner.metadata.deletionTimestamp)
owners:
  - apiVersion: v1
    kind: AnyCustomResource
    objects:
      # An operator may go on saying Ready while its workload is down.
      pods: {kind: Pod, ownedBy: owner, optional: true}
      deployments: {like: pods, kind: Deployment}
      statefulSets: {like: pods, kind: StatefulSet}
      jobs: {like: pods, kind: Job}
    let:
      # A Job that failed long before the end was an attempt, and the one that succeeded has been cleaned up.
      onlyJobsFailed: >-
        says.state == 'succeeded' && jobs.size() > 0
        && jobs.all(job, holds(job, 'Failed') && later(changedAt(job, 'Failed'), '2m') >= says.end)
    active: >-
      deleting || (says.state == 'ready'
        ? (pods + deployments + statefulSets).exists(each, conventions(each).state == 'waiting')
        : !(says.state in ['succeeded', 'canceled']))
    failed: says.state == 'failed'
    partial: says.state == 'partial' || onlyJobsFailed
    canceled: says.state == 'canceled'
    start: says.start
    end: says.end
    phase: ${says.phase}
    phaseSince: says.since
    waitsOn: [owner]
    phases:
      - {name: Terminating, when: "deleting && !(says.state in ['failed', 'partial'])", since: says.since}
      - {when: says.state == 'paused', long: true, endless: It is suspended}
      - {when: says.state == 'unknown', long: true, endless: Its status does not say whether it has ended}
      - {when: says.movesData, long: true}
      - {long: true, endless: It may be meant to run for good}

  - apiVersion: v1
    kind: AnyBuiltIn
    active: "!(says.state in ['succeeded', 'ready']) || deleting"
    end: says.end
    phase: ${says.phase}
    phaseSince: says.since
    waitsOn: [owner]
    phases:
      - &terminating {name: Terminating, when: deleting, since: says.since}
      - {when: says.movesData, long: true}
      - {long: true, endless: Only its own wait has a measure}

  - like: AnyBuiltIn
    kind: Pod
    active: says.state != 'succeeded' || deleting
    failed: says.state == 'failed' && !deleting  # a pod that is told to stop may end as Failed

  - like: AnyBuiltIn
    apiVersion: apps/v1
    kind: [Deployment, StatefulSet, DaemonSet, ReplicaSet]
    let:
      behind: rolloutWait(owner)
    active: says.state != 'ready' || behind != ''
    phases:
      - *terminating
      - {name: Available, idle: true}
      - {name: Paused, when: owner.spec.paused or false, long: true, endless: Its rollout is paused}
      - {name: RollingOut, when: behind != '', waitsFor: "${behind}"}
      - {name: NotReady, description: "${says.phase}", long: true, endless: Only its pods' waits have a measure}
    findings:
      - reason: ProgressDeadlineExceeded
        when: condition(owner, 'Progressing').reason == 'ProgressDeadlineExceeded'
        message: ${condition(owner, 'Progressing').message}
        since: changedAt(owner, 'Progressing')
        summary: true

  - like: AnyBuiltIn
    kind: PersistentVolumeClaim
    fields:
      wanted: owner.spec.resources.requests.storage or '0'
      size: owner.status.capacity.storage or '0'
      step: owner.status.allocatedResourceStatuses.storage
      modification: owner.status.modifyVolumeStatus.status
      attributes: owner.status.modifyVolumeStatus.targetVolumeAttributesClassName or 'that it names'
    let:
      growing: says.state == 'ready' && size != '0' && quantity(size) < quantity(wanted)
      modifying: holds(owner, 'ModifyingVolume') || holds(owner, 'ModifyVolumeError') || modification != ''
      errors: conditionsOf(owner, [], [], ['ControllerResizeError', 'NodeResizeError', 'ModifyVolumeError'])
      awaitsPod: holds(owner, 'FileSystemResizePending') && errors.size() == 0 && !users.exists(pod, phaseOf(pod) == 'Running')
    objects:
      users: {kind: Pod, mounts: "${owner.metadata.name}"}
      class: {kind: StorageClass, name: "${owner.spec.storageClassName or ''}", optional: true}
    active: says.state != 'ready' || growing || modifying
    waitsOn: []
    phases:
      - {<<: *terminating, waitsOn: [owner]}
      - name: Pending
        description: Its StorageClass provisions it only once a pod that uses it has a Node
        when: >-
          says.phase == 'Pending' && (class[0].volumeBindingMode or '') == 'WaitForFirstConsumer'
          && (owner.metadata.annotations['volume.kubernetes.io/selected-node'] or '') == ''
        waitsOn: [owner]
        long: true
        endless: It waits for a pod
      - {when: says.state != 'ready', waitsOn: [owner], long: true, endless: Only its own wait has a measure}
      - name: FileSystemResizePending
        description: Its file system grows when a pod next mounts it
        when: growing && awaitsPod
        since: changedAt(owner, 'FileSystemResizePending')
        long: true
        endless: No pod mounts it
      - name: Resizing
        description: Growing from ${size} to ${wanted}
        when: growing
        waitsFor: >-
          It is to grow from ${size} to ${wanted}. ${holds(owner, 'FileSystemResizePending')
          ? 'Its volume has grown, and its file system has not. If the driver cannot do that while it is mounted, restart its pod.'
          : holds(owner, 'Resizing') || step != '' ? 'Its driver has not finished. Read the log of its csi-resizer.'
          : 'Nothing has taken that up. Check that its CSI driver runs a csi-resizer.'}
      - name: ModifyingVolume
        waitsFor: >-
          Its driver has not applied the VolumeAttributesClass
          ${attributes}.${modification == 'Pending' ? ' Check that this class exists.' : ''}
    evidence:
      - {reasons: [VolumeResizeFailed, FileSystemResizeFailed], while: growing}
      - {reasons: [VolumeModifyFailed], while: modifying}
      # Kubernetes posts this Warning at every expansion that a CSI driver is to do.
      - {reasons: [ExternalExpanding], ignore: true}
    findings:
      - reason: ${each.type}
        forEach: errors
        when: growing || each.type == 'ModifyVolumeError'
        message: ${each.message}
        since: each.lastTransitionTime
        twin: VolumeResizeFailed
        patience: default
      - reason: ${step}
        when: growing && step.endsWith('Infeasible') && errors.size() == 0
        message: Its driver says that it cannot grow to ${wanted}. Ask for less.
        twin: VolumeResizeFailed
      - reason: ModifyVolumeInfeasible
        when: modification == 'Infeasible' && errors.size() == 0
        message: Its driver refuses the VolumeAttributesClass ${attributes}. Name another.
        twin: VolumeModifyFailed
    checks:
      ExpansionNotAllowed:
        when: growing && class.size() > 0 && !(class[0].allowVolumeExpansion or false)
        message: It is to grow to ${wanted}, but StorageClass ${names(class)} does not set allowVolumeExpansion.
        patience: default

  - like: AnyBuiltIn
    kind: PersistentVolume
    let:
      retained: phaseOf(owner) == 'Released' && (owner.spec.persistentVolumeReclaimPolicy or 'Retain') == 'Retain'
    active: deleting || !(says.state == 'ready' || retained)

  - like: AnyBuiltIn
    kind: Namespace
    active: deleting
    findings:
      - fromConditions: {types: [NamespaceDeletionDiscoveryFailure, NamespaceDeletionGroupVersionParsingFailure, NamespaceDeletionContentFailure]}
        patience: default
      - {fromConditions: {types: [NamespaceFinalizersRemaining]}, patience: default}
      # Pods take their grace period to go, so this alone is no fault for a while.
      - {fromConditions: {types: [NamespaceContentRemaining]}, patience: stall, summary: true}
