version: 1
name: kubevirt
description: KubeVirt's live migrations
owners:
  - apiVersion: kubevirt.io/v1
    kind: VirtualMachineInstanceMigration
    let:
      step: "owner.?status.phase.orValue('') == '' ? 'Pending' : owner.status.phase"
      transitions: "owner.?status.phaseTransitionTimestamps.orValue([])"
      entered: "transitions.filter(t, t.?phase.orValue('') == step)[?0].phaseTransitionTimestamp.orValue('')"
      # The instance's state is that of its latest migration, which may be another.
      state: >-
        instance[?0].status.migrationState.migrationUid.orValue('') == owner.metadata.uid
          ? instance[0].status.migrationState : owner.?status.migrationState.orValue({})
      failure: "owner.?status.migrationState.failureReason.orValue(state.?failureReason.orValue(''))"
      hindrances: >-
        {'migrationRejectedByResourceQuota': 'A ResourceQuota leaves no room for the target pod. Raise it while the VM moves.',
         'migrationBlockedByUtilityVolumes': 'Utility volumes are attached to the VM. Detach them.',
         'migrationBlockedByBackup': 'A backup of the VM is in progress. Wait for it, or cancel it.'}
    active: "step != 'Succeeded'"
    failed: "step == 'Failed'"
    start: "transitions[?0].phaseTransitionTimestamp.orValue(owner.metadata.creationTimestamp)"
    end: entered
    phase: ${step}
    phaseSince: entered

    objects:
      instance:
        kind: VirtualMachineInstance
        name: ${owner.?spec.vmiName.orValue('')}
        missing: Start the VM, or correct spec.vmiName.
        healthy: true  # so that its Warnings count only from this migration's start
      target:  # it belongs to the instance, not to the migration
        kind: Pod
        what: target Pod
        labels: {kubevirt.io/migrationJobUID: "${owner.metadata.uid}"}
        working: &running "item.status.?phase.orValue('') == 'Running'"
      source:
        kind: Pod
        what: source Pod
        name: ${state.?sourcePod.orValue('')}
        working: *running
      node:
        kind: Node
        forEach: "[?state.?sourceNode, ?state.?targetNode]"
        name: ${each}
      others:
        kind: VirtualMachineInstanceMigration
        where: "!(item.?status.phase.orValue('') in ['', 'Pending', 'Succeeded', 'Failed'])"

    waitsOn: [instance, target]
    phases:
      - own: [Pending]
        description: Waiting for a free slot and a target pod
        waitsFor: >-
          KubeVirt has not created the target pod. By default it runs 5 migrations in a cluster and 2 from a node;
          ${others.size() > 0 ? 'in this namespace it is running ' + others.map(o, o.metadata.name).join(', ')
            : 'if none is running, check virt-controller'}.
      - own: [Scheduling]
        description: Starting the target pod
        stallAfter: 4m  # an unschedulable target pod is deleted after five minutes, and the cause with it
      - own: [Running]
        description: Copying memory
        waitsOn: [source, node]
        long: true
      - own: [WaitingForSync, Synchronizing]
        long: true

    evidence:
      - {reasons: [migrationTargetPodUnschedulable], patience: default, while: "step in ['Pending', 'Scheduling']"}

    findings:
      - reason: LiveMigrationFailed
        when: "failure != ''"
        message: ${failure}
      - reason: ${each.type}
        forEach: "owner.?status.conditions.orValue([]).filter(c, c.status == 'True' && c.type in hindrances)"
        message: "${each.?message.orValue('') != '' ? each.message : hindrances[each.type]}"
