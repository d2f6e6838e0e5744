version: 1
name: forklift
description: Forklift's migrations of virtual machines
owners:
  # The Migration is one run; its Plan is reused, and holds a copy of the same list of VMs.
  - apiVersion: forklift.konveyor.io/v1beta1
    kind: Migration
    fields:
      vms: owner.status.vms or []
      planName: owner.spec.plan.name
      planHome: owner.spec.plan.namespace or owner.metadata.namespace
      planUid: plan[0].metadata.uid
      target: plan[0].spec.targetNamespace
      destination: plan[0].spec.provider.destination or {}
    let:
      blocking: conditionsOf(owner, ['Critical', 'Error'], ['Failed'])
      planFaults: conditionsOf(plan, ['Critical', 'Error'], ['Failed'])
      at: forkliftSteps(owner)  # what a failed VM was waiting on is where the cause is
      copying: at.filter(v, v.state == 'copying')
      lengthy: at.filter(v, v.state == 'lengthy')
      short: at.filter(v, v.state == 'short')
      paused: at.filter(v, v.state == 'paused')
      queued: at.filter(v, v.state == 'queued')
      resumption: paused.map(v, v.due).filter(t, t != '').sort()[?0].orValue('')
      converting: at.filter(v, v.step in ['CreateGuestConversionPod', 'ConvertGuest', 'CopyDisksVirtV2V'])
      inspecting: at.filter(v, v.step == 'PreflightInspection')
      hooked: at.filter(v, v.step in ['PreHook', 'PostHook'])
      unconverted: forkliftLacking(converting, conversion)
      uninspected: forkliftLacking(inspecting, inspection + deepInspection)
      unworked: (unconverted + uninspected + forkliftLacking(hooked, hook)).filter(v, v.state != 'failed')
      copiers: disk + claim + conversion
      admitted: at.filter(v, v.state != 'queued')
      lastMove: forkliftLastMove(owner)
    active: "!holds(owner, 'Succeeded') && !holds(owner, 'Canceled')"
    failed: holds(owner, 'Failed')
    partial: holds(owner, 'Failed') && forkliftAnyMigrated(owner)
    canceled: holds(owner, 'Canceled')
    start: owner.status.started or ''
    end: owner.status.completed or ''
    runOf: {kind: Plan, namespace: "${planHome}", name: "${planName}"}
    operator: [controller, deployment]
    tags:  # of several, each finding names its own; one that has failed is not what the queue waits for
      vm: "${admitted.size() == 1 && (admitted[0].state != 'failed' || queued.size() == 0) ? admitted[0].name : ''}"
    progress:
      when: copying.size() > 0 && (copiers.size() == 0 || phasesOf(copiers).exists(p, p != 'Succeeded'))
      done: forkliftProgress(owner, 'completed')
      total: forkliftProgress(owner, 'total')

    clusters:
      destination:
        of: plan
        name: ${destination.name or 'host'}
        local: (destination.name or 'host') == 'host' || (provider.size() > 0 && (provider[0].spec.url or '') == '')

    objects:
      plan: {kind: Plan, namespace: "${planHome}", name: "${planName}", missing: Correct spec.plan.}
      provider:
        kind: Provider
        namespace: ${destination.namespace or plan[0].metadata.namespace}
        name: ${destination.name or ''}
      disk:  # those of an earlier run are reused, so the Migration's label would miss them
        apiVersion: cdi.kubevirt.io/v1beta1
        kind: DataVolume
        what: DataVolume of a VM
        cluster: destination
        forEach: at.filter(v, v.step in ['CreateDataVolumes', 'AllocateDisks', 'CopyDisks', 'Finalize'])
        namespace: ${target}
        labels: {plan: "${planUid}", vmID: "${each.id}"}
        required: forkliftLacking(copying, disk + claim).exists(v, v.step in ['AllocateDisks', 'CopyDisks'])
        healthy: phaseOf(item).matches('InProgress$|^Paused$|^Succeeded$')  # on another cluster it does not report for itself
        tags: &vm {vm: "${forkliftVmName(owner, item)}"}
      claim:  # filled by Forklift's own populators, and Pending until the end by design
        like: disk
        apiVersion: v1
        kind: PersistentVolumeClaim
        what: PVC of a VM
        where: ownerNamed(item, ['DataVolume', 'PersistentVolumeClaim']) == ''
        required: false
        healthy: phaseOf(item) == 'Bound' || 'populate-' + item.metadata.uid in names(populator)
      populator:
        kind: Pod
        what: populator Pod
        cluster: destination
        forEach: claim
        namespace: ${target}
        name: populate-${each.metadata.uid}
        tags: {vm: "${forkliftVmName(owner, claim.filter(c, item.metadata.name.endsWith(c.metadata.uid)))}"}
      conversion:
        kind: Pod
        what: guest conversion Pod
        cluster: destination
        forEach: converting
        namespace: ${target}
        labels: {migration: "${owner.metadata.uid}", vmID: "${each.id}", forklift.app: virt-v2v}
        required: unconverted.exists(v, v.state != 'failed')
        log: {errors: "virt-v2v(-[a-z-]+)?: error:", after: 3}  # trace output follows, so the last lines do not hold it
        tags: *vm
      inspection:
        like: conversion
        what: guest inspection Pod
        forEach: inspecting
        labels: {plan: "${planUid}", vmID: "${each.id}", forklift.app: "*"}
        where: item.metadata.labels['forklift.app'] in ['virt-v2v-inspection', 'deep-inspection']
        required: uninspected.exists(v, v.state != 'failed')
      deepInspection: {like: inspection, cluster: "", namespace: "${planHome}", required: false}  # it runs beside the Plan
      podless:  # says why a conversion or an inspection has no pod
        kind: Conversion
        forEach: unconverted + uninspected
        namespace: ${planHome}
        labels: {plan: "${planUid}", vmID: "${each.id}"}
      converter:
        kind: Job
        what: image conversion Job
        cluster: destination
        forEach: at.filter(v, v.step == 'ConvertOpenstackSnapshot')
        namespace: ${target}
        labels: {migration: "${owner.metadata.uid}", vmID: "${each.id}", app: forklift}
        tags: *vm
      hook:
        kind: Job
        what: hook Job
        forEach: hooked
        namespace: ${planHome}
        labels: {migration: "${owner.metadata.uid}", vmID: "${each.id}", step: "${each.step}"}
        required: forkliftLacking(hooked, hook).exists(v, v.state != 'failed' && v.begun)  # one that AAP runs has no Job
        tags: *vm
      validator:
        kind: Job
        what: VDDK validation Job
        cluster: destination
        when: holds(plan, 'ValidatingVDDK')
        namespace: ${target}
        labels: {plan: "${planUid}", vddk: "*"}
      inFlight:  # the limit counts across Plans
        kind: Migration
        namespace: "*"
        fieldSelector: {status.completed: [""]}
        where: forkliftInFlight(item)
      earlierRun: {like: inFlight, namespace: "${planHome}", fieldSelector: {status.completed: [""], spec.plan.name: ["${planName}"]}}
      controller: {kind: Pod, what: Forklift controller, namespace: "*", labels: {app: forklift, control-plane: controller-manager}}
      deployment: {like: controller, kind: Deployment}

    waitsOn: [conversion, inspection, deepInspection, converter, disk, claim, populator, hook]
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
      # Of several VMs, one names the phase. The objects of all are looked at, and the findings below time each.
      - name: ${copying[0].step}
        when: copying.size() > 0
        since: lastMove
        long: true
        waitsFor: "${copying[0].pending != '' ? 'Forklift says: ' + copying[0].pending : ''}"
      - name: ${lengthy[0].step}
        when: lengthy.size() > 0
        since: lastMove
        long: true
        waitsFor: "${admitted.size() > 1 && unworked.size() > 0 ? 'Nothing is at work on VM ' + unworked[0].name + '.' : ''}"
      - name: ${short[0].step}
        when: short.size() > 0
        since: lastMove
        waitsFor: "${forkliftAdvice(short[0])}"
      - &paused
        name: CopyingPaused
        description: Waiting for the next precopy or the cutover
        when: paused.size() > 0 && resumption == ''
        since: lastMove
        long: true
        endless: A warm migration waits until its user sets a cutover.
      - {<<: *paused, when: paused.size() > 0, until: resumption, endless: It waits for the time of its next precopy or its cutover.}
      - name: CopyingPaused
        when: paused.size() > 0
        since: newest([resumption, lastMove])
        waitsFor: The next precopy or the cutover was due at ${resumption}. Read the log of Forklift's controller.
      - &queued
        name: Started
        description: Waiting for the in-flight limit
        when: queued.exists(v, v.held)  # Forklift says so, and what is ahead may be in a namespace that is not watched
        until: later(lastMove, '12h')
        since: lastMove
        queuedBehind: [inFlight]
        long: true
      - <<: *queued
        when: queued.size() > 0
        until: ""
        long: false
        waitsFor: >-
          VM ${queued[0].name} has not begun, and no other Migration is moving a VM. Check the in-flight limit, and the log
          of Forklift's controller.
      - name: Pending
        description: Waiting for Forklift
        since: lastMove
        queuedBehind: [earlierRun]
        waitsFor: Forklift is not working on any VM. Check that its controller is running, and that the Plan is Ready.

    evidence:
      - ignore: true  # events mirror conditions, and are posted again when a condition is removed

    findings:
      - reason: VMMigrationFailed
        forEach: vms.filter(v, has(v.error))
        slot: ${each.id or ''}
        tags: {vm: "${each.name or each.id}"}
        bypassed: phase != 'Failed'  # the other VMs go on
        message: >-
          VM ${each.name or each.id} failed in ${each.error.phase or 'its migration'}:
          ${(each.error.reasons or []).join(' ')}
      - &conversionFailed
        fromConditions: {of: podless, types: [ConversionFailed]}
        when: "!vms.exists(v, each.message in v.?error.reasons.orValue([]))"
        tags: {vm: "${forkliftVmName(owner, podless.filter(c, c.metadata.name == each.object.name))}"}
        bypassed: phase != 'Failed'
      - <<: *conversionFailed
        fromConditions: {of: podless, categories: [Critical, Error], except: [ConversionFailed]}
        bypassed: false
        patience: default
      - reason: DiskPending  # all that is known of a cluster that eventwatch cannot see
        forEach: copying
        when: each.pending != '' && (destination.name or 'host') != 'host' && (provider[0].spec.url or '') != ''
        slot: ${each.id}
        tags: {vm: "${each.name}"}
        summary: true
        patience: stall
        message: "A disk of VM ${each.name} is not being copied: ${each.pending}"
      - &stalled  # another VM's work or failure must not hide this one's standstill
        reason: Stalled
        type: stall
        forEach: "phase == 'Failed' ? [] : short"
        when: each != short[0] || at.exists(v, v.state in ['copying', 'lengthy', 'failed'])
        slot: ${each.id}/${each.step}
        tags: {vm: "${each.name}"}
        since: "each.step == 'WaitForPowerOff' ? each.since : ''"  # the others may follow a wait whose end has no date
        patience: stall
        message: No progress in phase ${each.step}. ${forkliftAdvice(each)}
      - <<: *stalled
        forEach: "phase == 'Failed' ? [] : lengthy"
        when: "!each.step.matches('^WaitFor.*Snapshot$')"
        since: each.since
        patience: 12h
        message: No progress to show for more than 12h in phase ${each.step}. ${forkliftAdvice(each)}
      - <<: *stalled  # taking a snapshot copies nothing, unlike removing one
        forEach: "phase == 'Failed' ? [] : lengthy"
        when: each.step.matches('^WaitFor.*Snapshot$')
        since: each.since
        patience: 1h
        message: No progress for more than 1h in phase ${each.step}. ${forkliftAdvice(each)}
      - <<: *stalled
        forEach: "phase in ['Failed', 'CopyingPaused'] ? [] : paused"
        when: each.due != ''
        since: each.due
        message: The next precopy or the cutover was due at ${each.due}. ${forkliftAdvice(each)}
      - fromConditions: {of: blocking}
        when: each.type != 'PlanNotReady' || (planFaults.size() == 0 && phase == 'Blocked')
        message: &condition "${each.message}${has(each.items) ? ' (' + each.items.join(', ') + ')' : ''}"
        patience: default
      - fromConditions: {of: "phase != 'Failed' || !vms.exists(v, has(v.error)) ? planFaults : []"}
        about: {like: plan}  # they halt a run that is under way too
        message: *condition
        patience: default
