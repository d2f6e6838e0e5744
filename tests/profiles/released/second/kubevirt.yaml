version: 1
name: kubevirt
description: KubeVirt's live migrations
owners:
  - apiVersion: kubevirt.io/v1
    kind: VirtualMachineInstanceMigration
    fields:
      step: owner.status.phase or 'Pending'
      transitions: owner.status.phaseTransitionTimestamps or []
      began: transitions[0].phaseTransitionTimestamp or owner.metadata.creationTimestamp
      failure: owner.status.migrationState.failureReason or state.failureReason
      sourceNode: state.sourceNode or instance[0].status.nodeName
      targetNode: state.targetNode or target[0].spec.nodeName
    let:
      entered: transitions.filter(t, t.?phase.orValue('') == step)[?0].phaseTransitionTimestamp.orValue('')
      # The instance's state is that of its latest migration, which may be another.
      state: >-
        (instance[0].status.migrationState.migrationUid or '') == owner.metadata.uid
          ? instance[0].status.migrationState : (owner.status.migrationState or {})
      # KubeVirt also aborts one that takes too long, but nobody has requested that.
      aborting: holds(owner, 'migrationAbortRequested') || (owner.status.migrationState.abortRequested or false)
      aborted: step == 'Failed' && aborting
      overQuota: holds(owner, 'migrationRejectedByResourceQuota')
      hindrances: >-
        {'migrationRejectedByResourceQuota': 'A ResourceQuota leaves no room for the target pod. Raise it while the VM moves.',
         'migrationBlockedByUtilityVolumes': 'Utility volumes are attached to the VM. Detach them.',
         'migrationBlockedByBackup': 'A backup of the VM is in progress. Wait for it, or cancel it.'}
    active: step != 'Succeeded' && !aborted
    failed: step == 'Failed' && !aborted
    canceled: aborted
    start: began
    end: entered
    phase: ${step}
    phaseSince: entered
    tags: {vm: "${owner.spec.vmiName or ''}"}
    operator: [controller, deployment, handler]

    objects:
      instance:
        kind: VirtualMachineInstance
        name: ${owner.spec.vmiName or ''}
        missing: Start the VM, or correct spec.vmiName.
        # Its Warnings count only from this migration's start, or while the target pod, which it owns, is refused.
        healthy: "!overQuota"
        working: overQuota
        evidence: [{reasons: [FailedCreate], message: quota, while: target.size() == 0}]
      target:  # it belongs to the instance, not to the migration
        kind: Pod
        what: target Pod
        labels: {kubevirt.io/migrationJobUID: "${owner.metadata.uid}"}
        required: step == 'Running' && has(state.targetPod) && !has(owner.spec.sendTo)  # else the other half has it
        healthy: phaseOf(item) == 'Running'
        evidence: [&probe {reasons: [Unhealthy], message: ^Readiness, ignore: true}]  # the VM's probe, which needs the guest
      source: {kind: Pod, what: source Pod, name: "${state.sourcePod or ''}", healthy: phaseOf(item) == 'Running', evidence: [*probe]}
      node: {kind: Node, forEach: "[sourceNode, targetNode]", name: "${each}"}
      others:  # the slots are the cluster's
        kind: VirtualMachineInstanceMigration
        when: target.size() == 0
        namespace: "*"
        fieldSelector: {status.phase: [Scheduling, Scheduled, PreparingTarget, TargetReady, Running]}
      controller: {kind: Pod, what: KubeVirt controller, namespace: "*", labels: {kubevirt.io: virt-controller}}
      deployment: {like: controller, kind: Deployment}
      handler:
        kind: Pod
        what: KubeVirt node handler
        when: targetNode != '' && !(step in ['Pending', 'Scheduling'])
        namespace: "*"
        labels: {kubevirt.io: virt-handler}
        forEach: "[sourceNode, targetNode]"
        fieldSelector: {spec.nodeName: ["${each}"]}

    waitsOn: [instance, target]
    phases:
      - {name: "${aborted ? 'Canceled' : step}", idle: true}
      - own: [Pending]
        description: Waiting for a free slot and a target pod
        queuedBehind: [others]
        waitsFor: >-
          ${target.size() > 0 ? 'The target pod exists' : 'There is no target pod, and no other migration holds a slot'}.
          Read the log of virt-controller.
      - own: [Scheduling]
        description: Starting the target pod
        stallAfter: 4m  # an unschedulable target pod is deleted after five minutes, and the cause with it
      - own: [WaitingForSync]
        long: true
        endless: It waits until a user creates the other half of the migration.
      - own: [Running, Synchronizing]  # KubeVirt shows no progress, but aborts a copy that has none long before this
        description: "${step == 'Running' ? 'Copying memory' : ''}"
        when: "!aborting && !(state.completed or false) && !(state.failed or false)"
        until: later(newest([entered, began]), '12h')
        waitsOn: [source, node]
        long: true
      - own: [Scheduled, PreparingTarget, TargetReady, Running]
        since: newest([entered, (state.endTimestamp or ''), changedAt(owner, 'migrationAbortRequested')])
        waitsOn: [node]
        waitsFor: >-
          ${aborting ? 'It was asked to abort. ' : ''}Read the log of virt-handler on Nodes ${sourceNode or '(unknown)'} and
          ${targetNode or '(unknown)'}.
      - {own: [Failed], waitsOn: [source, node]}

    evidence:
      - reasons: [migrationTargetPodUnschedulable]
        while: targetNode == ''

    findings:
      - {reason: LiveMigrationFailed, when: failure != '', message: "${failure}"}
      - fromConditions: {of: owner}
        when: each.type in hindrances
        message: "${each.message != '' ? each.message : hindrances[each.type]}"
        since: "''"
        patience: default
