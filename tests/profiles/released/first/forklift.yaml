version: 1
name: forklift
description: Forklift's migrations of virtual machines
owners:
  # The Migration is one run; its Plan is reused, and holds a copy of the same list of VMs.
  - apiVersion: forklift.konveyor.io/v1beta1
    kind: Migration
    let:
      conditions: "owner.?status.conditions.orValue([]).filter(c, c.status == 'True')"
      types: "conditions.map(c, c.type)"
      blocking: "conditions.filter(c, c.category in ['Critical', 'Error'] && c.type != 'Failed')"
      planConditions: "plan[?0].status.conditions.orValue([]).filter(c, c.status == 'True')"
      planFaults: "planConditions.filter(c, c.category in ['Critical', 'Error'] && c.type != 'Failed')"
      planUid: "plan[?0].metadata.uid.orValue('')"
      target: "plan[?0].spec.targetNamespace.orValue('')"
      destination: "plan[?0].spec.provider.destination.orValue({})"
      vms: "owner.?status.vms.orValue([])"
      # A VM that has failed is Completed too. What it was waiting on then is where the cause is.
      at: >-
        vms.filter(v, has(v.error) || v.?phase.orValue('') != 'Completed')
          .map(v, {'id': v.?id.orValue(''), 'step': v.?error.phase.or(v.?phase).orValue(''), 'failed': has(v.error)})
      copySteps: "['CreateDataVolumes', 'AllocateDisks', 'CopyDisks']"
      convertSteps: "['CreateGuestConversionPod', 'ConvertGuest', 'CopyDisksVirtV2V']"
      hookSteps: "['PreHook', 'PostHook']"
      underWay: "at.filter(v, !v.failed && v.step != '').map(v, v.step)"
      lengthy: "underWay.filter(s, s in copySteps + convertSteps + hookSteps + ['CopyingPaused'] || s.startsWith('Wait'))"
      lastMove: >-
        (vms.map(v, v.?pipeline.orValue([]).map(p, [?p.?started, ?p.?completed])).flatten(2) + [?owner.?status.started])
          .sort().last().orValue('')
    active: "!types.exists(t, t in ['Succeeded', 'Canceled'])"
    failed: "'Failed' in types"
    canceled: "'Canceled' in types"
    start: "owner.?status.started.orValue('')"
    end: "owner.?status.completed.orValue('')"

    clusters:
      destination:
        of: plan
        name: ${destination.?name.orValue('host')}
        local: "destination.?name.orValue('host') == 'host' || provider.exists(p, p.?spec.url.orValue('') == '')"

    objects:
      plan:
        kind: Plan
        namespace: ${owner.?spec.plan.namespace.orValue(owner.metadata.namespace)}
        name: ${owner.?spec.plan.name.orValue('')}
        missing: Correct spec.plan.
      provider:
        kind: Provider
        namespace: ${destination.?namespace.orValue(plan[0].metadata.namespace)}
        name: ${destination.?name.orValue('')}
      disk: &disk  # those of an earlier run are reused, so the Migration's label would miss them
        apiVersion: cdi.kubevirt.io/v1beta1
        kind: DataVolume
        what: DataVolume of a VM
        cluster: destination
        forEach: "at.filter(v, v.step in copySteps)"
        namespace: ${target}
        labels: {plan: "${planUid}", vmID: "${each.id}"}
      claim:  # filled by Forklift's own populators, and Pending until the end by design
        <<: *disk
        apiVersion: v1
        kind: PersistentVolumeClaim
        what: PVC of a VM
        where: "!item.metadata.?ownerReferences.orValue([]).exists(o, o.kind in ['DataVolume', 'PersistentVolumeClaim'])"
        working: "has(item.spec.dataSourceRef)"
        evidence:
          - {reasons: [ExternalProvisioning], while: "populator.size() == 0"}
      populator:
        kind: Pod
        what: populator Pod
        cluster: destination
        forEach: claim
        namespace: ${target}
        name: populate-${each.metadata.uid}
      conversion:
        kind: Pod
        what: guest conversion Pod
        cluster: destination
        forEach: "at.filter(v, v.step in convertSteps)"
        namespace: ${target}
        labels: {migration: "${owner.metadata.uid}", vmID: "${each.id}", forklift.app: virt-v2v}
        required: "underWay.exists(s, s in convertSteps)"
        log: {errors: "virt-v2v(-[a-z-]+)?: error:", after: 3}  # trace output follows, so the last lines do not hold it
      hook:
        kind: Job
        what: hook Job
        forEach: "plan.size() > 0 ? at.filter(v, v.step in hookSteps) : []"
        namespace: ${plan[0].metadata.namespace}
        labels: {migration: "${owner.metadata.uid}", vmID: "${each.id}", step: "${each.step}"}
      validator:
        kind: Job
        what: VDDK validation Job
        cluster: destination
        when: "planConditions.exists(c, c.type == 'ValidatingVDDK')"
        namespace: ${target}
        labels: {plan: "${planUid}", vddk: "*"}

    waitsOn: [conversion, disk, claim, populator, hook]
    phases:
      - name: "${'Canceled' in types ? 'Canceled' : 'Succeeded'}"
        idle: true
      - name: Failed
        when: "'Failed' in types"
        since: "owner.?status.completed.orValue('')"
      - name: ValidatingVDDK
        description: Validating the VDDK image
        when: "vms.size() == 0 && planConditions.exists(c, c.type == 'ValidatingVDDK')"
        waitsOn: [validator]
      - name: Blocked
        description: Cannot start
        when: "blocking.size() > 0"
        since: "blocking[0].?lastTransitionTime.orValue('')"
      # Of several VMs, the first that is doing lengthy work names the phase. All of them are looked at.
      - name: ${lengthy[0]}
        when: "lengthy.size() > 0"
        since: lastMove
        long: true
      - name: ${underWay[0]}
        when: "underWay.size() > 0"
        since: lastMove
      - name: Pending
        description: Waiting for Forklift
        since: lastMove
        waitsFor: Forklift is not working on any VM. Check that its controller is running, and that the Plan is Ready.

    evidence:
      - ignore: true  # events mirror conditions, and are posted again when a condition is removed

    findings:
      - reason: VMMigrationFailed
        forEach: "vms.filter(v, has(v.error))"
        slot: ${each.?id.orValue('')}
        message: >-
          VM ${each.?name.or(each.?id).orValue('')} failed in ${each.error.?phase.orValue('its migration')}:
          ${each.error.?reasons.orValue([]).join(' ')}
      - &blocked
        reason: ${each.type}
        forEach: blocking
        when: "each.type != 'PlanNotReady' || (planFaults.size() == 0 && phase == 'Blocked')"
        message: "${each.?message.orValue('')}${has(each.items) ? ' (' + each.items.join(', ') + ')' : ''}"
        since: "each.?lastTransitionTime.orValue('')"
        patience: default
      - <<: *blocked
        forEach: "vms.size() == 0 || 'PlanNotReady' in types ? planFaults : []"
        when: true
        about: {kind: Plan, namespace: "${plan[0].metadata.namespace}", name: "${plan[0].metadata.name}"}
        patience: 5s
