version: 1
name: forklift
description: Forklift's migrations of virtual machines
owners:
  # The Migration is one run; its Plan is reused, and holds a copy of the same list of VMs.
  - apiVersion: forklift.konveyor.io/v1beta1
    kind: Migration
    fields:
      vms: owner.status.vms or []
      planUid: plan[0].metadata.uid
      target: plan[0].spec.targetNamespace
      destination: plan[0].spec.provider.destination or {}
    let:
      blocking: conditionsOf(owner, ['Critical', 'Error'], ['Failed'])
      planFaults: conditionsOf(plan, ['Critical', 'Error'], ['Failed'])
      at: forkliftSteps(vms)  # what a failed VM was waiting on is where the cause is
      copySteps: "['CreateDataVolumes', 'AllocateDisks', 'CopyDisks']"
      convertSteps: "['CreateGuestConversionPod', 'ConvertGuest', 'CopyDisksVirtV2V']"
      hookSteps: "['PreHook', 'PostHook']"
      underWay: at.filter(v, !v.failed && v.step != '').map(v, v.step)
      lengthy: underWay.filter(s, s in copySteps + convertSteps + hookSteps + ['CopyingPaused'] || s.startsWith('Wait'))
      lastMove: forkliftLastMove(owner)
    active: "!holds(owner, 'Succeeded') && !holds(owner, 'Canceled')"
    failed: holds(owner, 'Failed')
    canceled: holds(owner, 'Canceled')
    start: owner.status.started or ''
    end: owner.status.completed or ''

    clusters:
      destination:
        of: plan
        name: ${destination.name or 'host'}
        local: (destination.name or 'host') == 'host' || (provider.size() > 0 && (provider[0].spec.url or '') == '')

    objects:
      plan:
        kind: Plan
        namespace: ${owner.spec.plan.namespace or owner.metadata.namespace}
        name: ${owner.spec.plan.name or ''}
        missing: Correct spec.plan.
      provider:
        kind: Provider
        namespace: ${destination.namespace or plan[0].metadata.namespace}
        name: ${destination.name or ''}
      disk:  # those of an earlier run are reused, so the Migration's label would miss them
        apiVersion: cdi.kubevirt.io/v1beta1
        kind: DataVolume
        what: DataVolume of a VM
        cluster: destination
        forEach: at.filter(v, v.step in copySteps)
        namespace: ${target}
        labels: {plan: "${planUid}", vmID: "${each.id}"}
      claim:  # filled by Forklift's own populators, and Pending until the end by design
        like: disk
        apiVersion: v1
        kind: PersistentVolumeClaim
        what: PVC of a VM
        where: ownerNamed(item, ['DataVolume', 'PersistentVolumeClaim']) == ''
        working: has(item.spec.dataSourceRef)
        evidence: [{reasons: [ExternalProvisioning], while: populator.size() == 0}]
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
        forEach: at.filter(v, v.step in convertSteps)
        namespace: ${target}
        labels: {migration: "${owner.metadata.uid}", vmID: "${each.id}", forklift.app: virt-v2v}
        required: underWay.exists(s, s in convertSteps)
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
        when: holds(plan, 'ValidatingVDDK')
        namespace: ${target}
        labels: {plan: "${planUid}", vddk: "*"}

    waitsOn: [conversion, disk, claim, populator, hook]
    phases:
      - name: "${holds(owner, 'Canceled') ? 'Canceled' : 'Succeeded'}"
        idle: true
      - name: Failed
        when: holds(owner, 'Failed')
        since: owner.status.completed or ''
      - name: ValidatingVDDK
        description: Validating the VDDK image
        when: vms.size() == 0 && holds(plan, 'ValidatingVDDK')
        waitsOn: [validator]
      - name: Blocked
        description: Cannot start
        when: blocking.size() > 0
        since: blocking[0].lastTransitionTime
      # Of several VMs, the first that is doing lengthy work names the phase. All of them are looked at.
      - name: ${lengthy[0]}
        when: lengthy.size() > 0
        since: lastMove
        long: true
      - name: ${underWay[0]}
        when: underWay.size() > 0
        since: lastMove
      - name: Pending
        description: Waiting for Forklift
        since: lastMove
        waitsFor: Forklift is not working on any VM. Check that its controller is running, and that the Plan is Ready.

    evidence:
      - ignore: true  # events mirror conditions, and are posted again when a condition is removed

    findings:
      - reason: VMMigrationFailed
        forEach: vms.filter(v, has(v.error))
        slot: ${each.id or ''}
        message: >-
          VM ${each.name or each.id} failed in ${each.error.phase or 'its migration'}:
          ${(each.error.reasons or []).join(' ')}
      - fromConditions: {of: blocking}
        when: each.type != 'PlanNotReady' || (planFaults.size() == 0 && phase == 'Blocked')
        message: "${each.message}${has(each.items) ? ' (' + each.items.join(', ') + ')' : ''}"
        patience: default
      - fromConditions: {of: "vms.size() == 0 || holds(owner, 'PlanNotReady') ? planFaults : []"}
        about: {like: plan}
        message: "${each.message}${has(each.items) ? ' (' + each.items.join(', ') + ')' : ''}"
        patience: 5s
