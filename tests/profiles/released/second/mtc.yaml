version: 1
name: mtc
description: Migration Toolkit for Containers, 1.4 and later
common:
  fields:
    step: owner.status.phase
    errors: owner.status.errors or []
    uid: owner.metadata.uid
  let:
    stepNow: mtcStep(owner)
    failure: conditionsOf(owner, [], [], ['Failed'])
    blocking: conditionsOf(owner, ['Critical', 'Error'], ['Failed', 'Postponed'])
    stepSince: >-
      (failure + conditionsOf(owner).filter(c, c.type == 'Running' && c.reason == step) + blocking)
        [?0].lastTransitionTime.orValue('')
    # Once the controller has seen a wrong reference, its condition speaks.
    unjudged: step != 'Completed' && blocking.size() == 0
    migrating: mtcNamespaces(spec)
  clusters:
    source:
      of: sourceCluster
      name: ${item.metadata.name}
      local: item.spec.isHostCluster or false
      discover:
        url: ${item.spec.url or ''}
        caBundle: ${item.spec.caBundle or ''}
        insecure: item.spec.insecure or false
        secretNamespace: ${item.spec.serviceAccountSecretRef.namespace or ''}
        secretName: ${item.spec.serviceAccountSecretRef.name or ''}
        tokenKey: saToken
    destination: {like: source, of: destinationCluster}
  objects:
    sourceCluster:
      kind: MigCluster
      namespace: ${spec.srcMigClusterRef.namespace or owner.metadata.namespace}
      name: ${spec.srcMigClusterRef.name or ''}
    destinationCluster:
      kind: MigCluster
      namespace: ${spec.destMigClusterRef.namespace or owner.metadata.namespace}
      name: ${spec.destMigClusterRef.name or ''}
    namedSource: {like: sourceCluster, when: unjudged, missing: "Create it, or correct srcMigClusterRef."}
    namedDestination: {like: destinationCluster, when: unjudged, missing: "Create it, or correct destMigClusterRef."}
    # OADP's controller runs beside it with the same control-plane label, so the name tells them apart.
    controller: {kind: Pod, what: MTC controller, where: "item.metadata.name.startsWith('migration-controller-')"}
    controllerDeployment: {kind: Deployment, what: MTC controller, name: migration-controller}

owners:
  - apiVersion: migration.openshift.io/v1alpha1
    kind: MigMigration
    logger: migration
    ignoreAnnotations: [openshift.io/touch]  # rewritten at every reconcile
    tags: {migMigration: "${owner.metadata.name}"}
    fields:
      spec: plan[0].spec or {}
      planHome: owner.spec.migPlanRef.namespace or owner.metadata.namespace
      planName: owner.spec.migPlanRef.name
      hookTarget: migHook[0].spec.targetCluster
    let:
      blockers: "blocking.size() > 0 ? mtcBlockers(owner, sourceCluster, destinationCluster, plan, storage) : []"
      failedWork: mtcFailedWork(owner)
      canceled: holds(owner, 'Canceled') || ((owner.spec.canceled or false) && !holds(owner, 'Succeeded'))
      volumesFailed: "'DirectVolumeMigration ' + names(volumeMigration)[0] + ' has failed.'"
      volumesReportCluster: >-
        stepNow.startsWith('WaitForDirectVolumeMigration')
          && (holds(volumeMigration, 'SourceClusterNotReady') || holds(volumeMigration, 'DestinationClusterNotReady'))
      images: >-
        stepNow == 'WaitForDirectImageMigrationToComplete' || holds(owner, 'DirectImageMigrationFailed') ? imageMigration : []
      failedImages: images.filter(m, m.?status.errors.orValue([]).size() > 0)
      hookPhase: capture(stepNow, '^([A-Za-z]+)Hooks(Failed)?$')
      hook: (spec.hooks or []).filter(h, h.phase == hookPhase).last().orValue({})
      backingUp: stepNow.matches('^(Initial|Stage)Backup(Created|Failed)$')
      restoring: stepNow.matches('^(Stage|Final)Restore(Created|Failed)$')
      work: >-
        backingUp ? backup : restoring ? restore : hookPhase != '' ? sourceHook + destinationHook
          : step.startsWith('WaitForDirectImage') ? images : step.startsWith('WaitForDirectVolume') ? volumeMigration : []
      veleroWork: "backingUp || restoring ? mtcVeleroProgress(owner) : {}"
      registriesNeeded: plan.size() > 0 && (stepNow == 'WaitForRegistriesReady' || holds(owner, 'RegistriesUnhealthy'))
      # One migration has up to two Backups and two Restores. These labels mark the ones that this step is not about.
      otherSteps: >-
        stepNow.contains('Stage') ? ['migration-initial-backup', 'migration-final-restore']
          : ['migration-stage-backup', 'migration-stage-restore']
      quiescing: mtcQuiescing(spec, stepNow)
    active: step != 'Completed'
    failed: errors.size() > 0 || failure.size() > 0
    partial: step == 'Completed' && errors.size() + failure.size() == 0 && !canceled && mtcLeftWorkUndone(owner, volumeMigration)
    canceled: canceled
    start: owner.status.startTimestamp or ''
    end: mtcEnded(owner)
    runOf: {kind: MigPlan, name: "${planName}", namespace: "${planHome}"}
    progress: {done: veleroWork.done or '', percent: veleroWork.percent or ''}
    operator: [controller, controllerDeployment, backupServer, restoreServer, backupAgents, restoreAgents]
    phase: ${stepNow}
    phaseSince: stepSince

    objects:
      plan: {kind: MigPlan, namespace: "${planHome}", name: "${planName}"}
      namedPlan: {like: plan, when: unjudged, missing: "Create it, or correct spec.migPlanRef."}
      storage:
        kind: MigStorage
        when: holds(plan, 'StorageNotReady')
        namespace: ${spec.migStorageRef.namespace or owner.metadata.namespace}
        name: ${spec.migStorageRef.name or ''}
      planRuns: {kind: MigMigration, fieldSelector: {spec.migPlanRef.name: ["${planName}"]}}
      ahead: {like: planRuns, where: "phaseOf(item) != 'Completed' && !holds(item, 'Postponed')"}
      migHook: {kind: MigHook, namespace: "${hook.reference.namespace or planHome}", name: "${hook.reference.name or ''}"}
      namedHook: {like: migHook, when: unjudged, missing: "Create it, or correct the plan's spec.hooks."}
      sourceHook:
        kind: Job
        what: Hook Job
        cluster: source
        when: hookTarget == 'source'
        namespace: ${hook.executionNamespace or '*'}
        labels: {phase: "${hookPhase}", owner: "${uid}"}
        required: true
      destinationHook: {like: sourceHook, cluster: destination, when: hookTarget == 'destination'}
      sourceRegistry:
        kind: Pod
        what: Registry Pod
        cluster: source
        when: registriesNeeded || (plan.size() > 0 && holds(owner, 'RegistriesHealthy'))
        namespace: openshift-migration
        labels: {migration.openshift.io/migration-registry: "True", migplan: "${plan[0].metadata.uid}"}
        where: phaseOf(item) != 'Failed'  # not evicted
      destinationRegistry: {like: sourceRegistry, cluster: destination}
      sourceRegistryDeployment:  # says why there is no pod
        like: sourceRegistry
        kind: Deployment
        when: registriesNeeded && sourceRegistry.size() == 0
        required: true
      destinationRegistryDeployment:
        like: sourceRegistryDeployment
        cluster: destination
        when: registriesNeeded && destinationRegistry.size() == 0
      sourceStage:
        kind: Pod
        what: Stage Pod
        cluster: source
        namespaces: migrating.source
        labels: {migmigration: "${uid}", migration.openshift.io/is-stage-pod: "True"}
      destinationStage: {like: sourceStage, cluster: destination, namespaces: migrating.destination}
      oldSourceStage:
        like: sourceStage
        labels: {migration.openshift.io/is-stage-pod: "True"}
        where: "!(phaseOf(item) in ['Succeeded', 'Failed', 'Unknown'])"
        toGo: true
      oldDestinationStage: {like: oldSourceStage, cluster: destination, namespaces: migrating.destination}
      sourceVelero:
        kind: Pod
        what: Velero Pod
        cluster: source
        namespace: openshift-migration
        labels: {component: velero}
        where: phaseOf(item) != 'Failed'
      destinationVelero: {like: sourceVelero, cluster: destination}
      sourceVeleroDeployment:
        {like: sourceVelero, kind: Deployment, when: sourceVelero.size() == 0, labels: {}, name: velero, required: true}
      destinationVeleroDeployment: {like: sourceVeleroDeployment, cluster: destination, when: destinationVelero.size() == 0}
      restic: {like: sourceVelero, what: Restic Pod, labels: {name: restic}}
      resticSet: {like: restic, kind: DaemonSet, labels: {}, name: restic, required: restic.size() == 0}
      backupServer: {like: sourceVelero, what: Velero server, when: backingUp, where: true}
      restoreServer: {like: backupServer, cluster: destination, when: restoring}
      backupAgents: {like: backupServer, what: Velero node agent, forEach: "['restic', 'node-agent']", labels: {name: "${each}"}}
      restoreAgents: {like: backupAgents, cluster: destination, when: restoring}
      sourceApplication:
        kind: Pod
        what: application Pod on source cluster
        cluster: source
        namespaces: quiescing.source
        where: mtcMustStop(item, quiescing)
        toGo: true
      destinationApplication:
        like: sourceApplication
        what: application Pod on destination cluster
        cluster: destination
        namespaces: quiescing.destination
      unreadyApplication:
        kind: Pod
        what: application Pod on destination cluster
        cluster: destination
        namespaces: migrating.destination
        where: >-
          !healthy(item) && phaseOf(item) != 'Failed' && ownerNamed(item, quiescing.workloads.filter(k, k != 'Job')) != ''
      migratedPod:
        kind: Pod
        what: migrated object on destination cluster
        cluster: destination
        namespaces: migrating.destination
        labels: {migration.openshift.io/migrated-by-migplan: "${plan[0].metadata.uid}"}
        toGo: true
      migratedClaim: {like: migratedPod, kind: PersistentVolumeClaim}
      volumeMigration:
        kind: DirectVolumeMigration
        ownedBy: owner
        required: step != 'Completed'
        progress: {when: phaseOf(item) == 'RunRsyncOperations', percent: "mtcVolumeProgress(item, []).?percent.orValue('')"}
      imageMigration:
        kind: DirectImageMigration
        where: belongsTo(item, owner, 'migmigration')
        required: true
        healthy: phaseOf(item) != ''
        progress: {done: "mtcImageProgress(item).?done.orValue('')", total: "mtcImageProgress(item).?total.orValue('')"}
      backup:
        apiVersion: velero.io/v1
        kind: Backup
        what: Velero Backup
        cluster: source
        namespace: openshift-migration
        labels: {migration.openshift.io/migrated-by-migmigration: "${uid}"}
        where: "!otherSteps.exists(label, label in item.metadata.labels)"
        required: true
        healthy: (item.status.phase or 'New') != 'New' || runningBackups.size() > 0  # Velero takes up one at a time
      restore:
        like: backup
        kind: Restore
        what: Velero Restore
        cluster: destination
        healthy: (item.status.phase or 'New') != 'New' || runningRestores.size() > 0
      backupCopy: {like: backup, cluster: destination, healthy: true}
      runningBackups: {like: backup, labels: {}, where: true, fieldSelector: {status.phase: [InProgress]}}
      runningRestores: {like: runningBackups, kind: Restore, cluster: destination}
      partialBackup:
        like: backup
        when: failedWork.exists(c, c.type.contains('Backup'))
        where: phaseOf(item) == 'PartiallyFailed'
        required: false
      partialRestore:
        like: restore
        where: phaseOf(item) == 'PartiallyFailed'
        required: false
        when: failedWork.exists(c, c.type.matches('Restore|Restic'))

    waitsOn: [sourceRegistry, destinationRegistry, sourceRegistryDeployment, destinationRegistryDeployment]
    phases:
      - name: Postponed
        description: Waiting for its turn among the plan's migrations
        when: holds(owner, 'Postponed') && blocking.size() == 0
        since: newest([changedAt(owner, 'Postponed'), mtcEnded(planRuns)])
        queuedBehind: [ahead]
        waitsFor: "${ahead.size() > 0 ? 'It waits for MigMigration ' + names(ahead)[0] : 'No migration is ahead of it'}."
      - &blocked
        name: Blocked
        description: Cannot start
        when: step == '' && blocking.size() > 0
        since: blocking[0].lastTransitionTime
      - &pending
        name: Pending
        description: Waiting for mig-controller
        when: stepNow == ''
        waitsFor: mig-controller has not started this migration. Check that the controller is running.
      - {own: [Completed], waitsOn: [volumeMigration, partialBackup, partialRestore]}
      - {when: hookPhase != '' && has(hook.phase), waitsOn: [sourceHook, destinationHook], long: true}
      - {own: [StagePodsCreated, StagePodsFailed, SourceStagePodsFailed], waitsOn: [sourceStage]}
      - {own: [WaitForResticReady], waitsOn: [restic, resticSet]}
      - own: [WaitForVeleroReady]
        waitsOn: &velero [sourceVelero, destinationVelero, sourceVeleroDeployment, destinationVeleroDeployment]
      - own: [EnsureCloudSecretPropagated]
        waitsOn: *velero
        waitsFor: The credentials of the replication repository have to appear in the Velero pods. Check the plan's MigStorage.
      - {when: backingUp, waitsOn: [backup], long: true}
      - {when: restoring, waitsOn: [restore, destinationStage], long: true}
      - own: [EnsureInitialBackupReplicated, EnsureStageBackupReplicated]
        waitsOn: [backupCopy]
        waitsFor: Velero on the destination has to find the Backup in the replication repository. Check its access.
      - own: [WaitForDirectVolumeMigrationToComplete, WaitForDirectVolumeMigrationToRollbackComplete]
        waitsOn: [volumeMigration]
        long: true
      - own: [WaitForDirectImageMigrationToComplete]  # no image is copied yet, and there is no count that could freeze
        when: >-
          imageMigration.exists(m, phaseOf(m) in
            ['Started', 'Prepare', 'CreateDestinationNamespaces', 'ListImageStreams', 'CreateDirectImageStreamMigrations'])
        waitsOn: [imageMigration]
        waitsFor: mig-controller has not begun to copy the image streams of ${names(imageMigration)}. Read its log.
      - {own: [WaitForDirectImageMigrationToComplete], waitsOn: [imageMigration], long: true}
      - own: [EnsureQuiesced, EnsureSrcQuiesced]
        waitsOn: [sourceApplication]
        waitsFor: &quiescing MTC scales the workloads down only once. Scale down whatever has brought a pod back.
      - {own: [EnsureDestQuiesced], waitsOn: [destinationApplication], waitsFor: *quiescing}
      - {own: [WaitForStaleStagePodsTerminated, EnsureStagePodsTerminated], waitsOn: [oldSourceStage, oldDestinationStage]}
      - {own: [WaitForRefresh], waitsFor: "The plan controller has not cleared spec.refresh of MigPlan ${planName}."}
      - own: [Verification]
        waitsOn: [unreadyApplication]
        waitsFor: The migrated workloads in ${migrating.destination} have to become healthy.
      - own: [EnsureMigratedDeleted]
        waitsOn: [migratedPod, migratedClaim]
        waitsFor: The migrated objects in ${migrating.destination} have to be deleted. Look for finalizers there.

    evidence:
      # Each condition is echoed as an event, which outlives it. The status speaks instead.
      - ignore: true
        reasons: [
          Postponed, PlanNotReady, InvalidPlanRef, PlanClosed, HasFinalMigration, InvalidSpec, ConflictingPVCMappings, Failed,
          ReconcileFailed, RegistriesUnhealthy, UnhealthyNamespaces, StageNoOp, ResticErrors, ResticVerifyErrors,
          DirectVolumeMigrationBlocked, DirectVolumeMigrationFailed, DirectImageMigrationFailed,
          VeleroInitialBackupPartiallyFailed, VeleroStageBackupPartiallyFailed,
          VeleroStageRestorePartiallyFailed, VeleroFinalRestorePartiallyFailed]

    findings:
      - reason: MigrationError
        forEach: errors
        message: "${each.startsWith('DVM failed: ') && volumeMigration.size() > 0 ? volumesFailed : each}"
        summary: each.matches('^DVM failed|^(Backup|Restore|Hook job)[^.]* failed[.]?$')
        slot: ${each}
      - reason: MigrationError
        forEach: failure
        when: errors.size() + blocking.size() == 0 && each.category == 'Critical'
        message: ${each.message}
      - {fromConditions: {types: [PlanClosed, HasFinalMigration]}}  # these can never pass
      - {fromConditions: {of: blockers, except: [PlanClosed, HasFinalMigration]}, when: each.kind == '', patience: default}
      - {fromConditions: {of: blockers}, when: each.kind == 'MigPlan', about: {like: plan}, patience: default}
      - {fromConditions: {of: blockers}, when: each.kind == 'MigStorage', about: {like: storage, shared: true}, patience: default}
      - fromConditions: {of: blockers}
        when: each.kind == 'MigCluster' && !volumesReportCluster
        about: &cluster {kind: MigCluster, namespace: "${each.object.namespace}", name: "${each.object.name}", shared: true}
        patience: default
      - fromConditions: {of: failedWork, except: [UnhealthyNamespaces, DirectVolumeMigrationFailed]}
        when: each.type != 'DirectImageMigrationFailed' || failedImages.size() == 0
        summary: step == 'Completed' && failedWork.size() == 1 && each.type.endsWith('PartiallyFailed')
        bypassed: true
      - {fromConditions: {of: failedWork, types: [UnhealthyNamespaces]}, patience: default}
      - reason: DirectVolumeMigrationFailed  # it reports for itself at once, so this waits for the migration's end
        when: stepNow == 'Completed' && (holds(owner, 'DirectVolumeMigrationFailed') || mtcLostClaims(volumeMigration))
        message: "${volumeMigration.size() > 0 ? volumesFailed : condition(owner, 'DirectVolumeMigrationFailed').message}"
        summary: true
        bypassed: true
      - reason: ImageMigrationError
        forEach: failedImages
        about: {kind: DirectImageMigration, name: "${each.metadata.name}"}
        message: ${each.status.errors.join('; ')}
        bypassed: true
      - fromConditions: {of: images, categories: [Critical, Error], except: [Failed]}
        about: {kind: DirectImageMigration, name: "${each.object.name}"}
        when: "!each.type.endsWith('ClusterNotReady')"  # the plan says so too
        patience: default
      - &veleroError
        reason: VeleroError
        forEach: "backingUp ? backup : []"
        when: has(each.?status.failureReason) || has(each.?status.validationErrors)
        about: {like: backup, name: "${each.metadata.name}", unlessOwner: true}  # the velero profile may report it
        message: ${(each.status.validationErrors or []) + [?each.status.?failureReason]}
      - <<: *veleroError
        forEach: "restoring ? restore : []"
        about: {like: restore, name: "${each.metadata.name}", unlessOwner: true}
      - reason: Stalled  # registry and stage pods run on, so the phase would not seem to have run out of work
        type: stall
        patience: stall
        forEach: "errors.size() + failure.size() + blocking.size() == 0 ? mtcFinished(work) : []"
        since: "each.time != '' ? newest([stepSince, each.time]) : ''"
        message: ${each.kind} ${each.name} has ended, but mig-controller has not moved on from phase ${step}.

  - apiVersion: migration.openshift.io/v1alpha1
    kind: DirectVolumeMigration
    logger: directvolume
    ignoreAnnotations: [openshift.io/touch]
    tags: {dvm: "${owner.metadata.name}", migMigration: "${ownerNamed(owner, ['MigMigration'])}"}
    fields:
      spec: owner.spec or {}
    let:
      volumes: mtcVolumes(owner)
      blockers: "blocking.size() > 0 ? mtcBlockers(owner, sourceCluster, destinationCluster, [], []) : []"
      # When rsync has used up its attempts, nothing else says that the migration has failed.
      exhausted: volumes.givenUp.size() > 0 && (volumes.allEnded || step == 'Completed')
      copying: phase in ['RunRsyncOperations', 'WaitForRsyncClientPodsCompleted']
      clients: "phase == 'RunRsyncOperations' ? client : copying ? onlyClient : []"
      copied: "copying ? mtcVolumeProgress(owner, records) : {}"
    active: step != 'Completed'
    failed: errors.size() > 0 || failure.size() > 0 || exhausted
    partial: exhausted && volumes.copied > 0
    progress: {done: copied.mark or '', percent: copied.percent or ''}
    operator: [controller, controllerDeployment]
    start: owner.status.startTimestamp or ''
    end: "newest((failure.size() > 0 ? failure : conditionsOf(owner)).map(c, c.lastTransitionTime))"
    phase: "${exhausted ? 'RunRsyncOperations' : stepNow}"
    phaseDescription: "${stepNow == step && !exhausted ? (owner.status.phaseDescription or '') : ''}"
    phaseSince: stepSince

    objects:
      route:
        kind: Route
        what: Rsync Route on destination cluster
        cluster: destination
        namespaces: migrating.destination
        name: dvm
        required: service.size() == 0
      service:  # in place of the Route, with RSYNC_ENDPOINT_TYPE set
        kind: Service
        what: Rsync Service on destination cluster
        cluster: destination
        when: route.size() == 0
        namespaces: migrating.destination
        name: directvolumemigration-rsync-transfer-svc
      transfer:
        kind: Pod
        what: Rsync transfer Pod on destination cluster
        cluster: destination
        namespaces: migrating.destination
        labels: {owner: directvolumemigration, purpose: rsync}
        # In 1.4 no label names the DirectVolumeMigration, and up to 1.5 a client's says rsync-client.
        where: (item.metadata.labels.directvolumemigration or uid) in [uid, 'rsync-client']
        required: "!copying"
      stunnel:
        like: transfer
        what: Stunnel Client Pod on source cluster
        cluster: source
        namespaces: migrating.source
        labels: {owner: directvolumemigration, purpose: stunnel}
      client:
        like: stunnel
        what: Rsync client Pod on source cluster
        labels: {migration.openshift.io/rsync-attempt: "*"}
        slot: ${item.metadata.namespace}/${item.metadata.labels['migration.openshift.io/created-for-pvc'] or item.metadata.name}
        required: volumes.needsClient
      lastClient:  # the pods of the claims that are copied stay, and would hide that the last one's is gone
        like: client
        when: volumes.needsClient && client.size() > 0 && client.size() <= volumes.copied
        where: phaseOf(item) != 'Succeeded'
      onlyClient:  # early in 1.4 there were no retries, and so no attempt label
        like: client
        labels: {directvolumemigration: rsync-client}
        slot: ${item.metadata.namespace}/${item.metadata.name}
        required: true
      # It remembers the attempts for one claim, whose pods MTC deletes within seconds.
      records: {kind: DirectVolumeMigrationProgress, ownedBy: owner, when: volumes.needsRecords}
      pendingVm:  # KubeVirt's migration knows whether it only waits for its turn
        apiVersion: kubevirt.io/v1
        kind: VirtualMachineInstanceMigration
        when: sourceCluster[0].spec.isHostCluster or false  # elsewhere it is no owner, and so has no diagnosis
        forEach: volumes.pendingVms
        namespace: ${each.namespace}
        fieldSelector: {spec.vmiName: ["${each.name}"]}
        where: "!(phaseOf(item) in ['Succeeded', 'Failed'])"
        tags: {vm: "${item.spec.vmiName}"}
      oldSourcePod:
        kind: Pod
        what: Rsync resource on source cluster
        cluster: source
        namespaces: migrating.source
        labels: {app: "*"}
        where: item.metadata.labels.app.matches('^directvolumemigration-rsync-transfer(-block)?$')
        toGo: true
      oldDestinationPod:
        like: oldSourcePod
        what: Rsync resource on destination cluster
        cluster: destination
        namespaces: migrating.destination
      oldSourceService: {like: oldSourcePod, kind: Service}
      oldDestinationService: {like: oldDestinationPod, kind: Service}
      oldRoute: {like: oldDestinationPod, kind: Route}

    phases:
      - *blocked
      - *pending
      - {own: [EnsureRsyncRouteAdmitted], waitsOn: [route, service]}
      - {own: [WaitForRsyncTransferPodsRunning], waitsOn: [transfer]}
      - {own: [WaitForStunnelClientPodsRunning], waitsOn: [stunnel]}
      - {own: [WaitForRsyncClientPodsCompleted], waitsOn: [onlyClient, transfer], long: true}
      - own: [RunRsyncOperations]
        when: volumes.allEnded && !(spec.liveMigrate or false)
        waitsOn: [client, transfer]
        waitsFor: Every rsync operation has ended, but mig-controller has not moved on.
      - {own: [RunRsyncOperations], waitsOn: [client, lastClient, transfer, pendingVm], long: true}
      - own: [WaitForStaleRsyncResourcesTerminated, WaitForRsyncResourcesTerminated]
        waitsOn: [oldSourcePod, oldDestinationPod, oldSourceService, oldDestinationService, oldRoute]
        waitsFor: All that has the label app=directvolumemigration-rsync-transfer has to go, Secrets and ConfigMaps too.

    findings:
      - reason: MigrationError
        forEach: errors
        message: ${each}
        summary: each.contains('look at error condition')
        slot: ${each}
      - {fromConditions: {of: blockers}, when: each.kind == '', patience: default}
      - {fromConditions: {of: blockers}, when: each.kind == 'MigCluster', about: *cluster, patience: default}
      - fromConditions: {types: [FailedCreatingRsyncPods, FailedDeletingRsyncPods]}
        message: ${each.message} Look for a quota, an SCC or a webhook that refuses it; only mig-controller's log says.
        patience: default
      # These are all that is known of a cluster that eventwatch cannot see.
      - fromConditions:
          types: [RsyncRouteNotAdmitted, RsyncTransferPodsPending, StunnelClientPodsPending, RsyncClientPodsPending]
        when: "!(each.type.contains('Client') ? sourceCluster : destinationCluster).all(c, c.?spec.isHostCluster.orValue(false))"
        summary: true
        patience: stall
      - reason: Stalled  # the transfer pod runs on, so the phase would not seem to have run out of work
        type: stall
        patience: stall
        when: >-
          copying && !volumes.allEnded && phasesOf(clients).all(p, p in ['Succeeded', 'Failed'])
            && clients.filter(p, phaseOf(p) == 'Succeeded').size() > volumes.copied
        since: newest(clients.map(p, changedAt(p, 'Ready')))
        message: The rsync client pods have ended, but mig-controller has not moved on from phase ${step}.
      - reason: LiveMigrationFailed
        forEach: volumes.failedVms
        slot: vm/${each.namespace}/${each.name}
        tags: {vm: "${each.name}"}
        message: "The live migration of VM ${each.namespace}/${each.name} has failed: ${each.message or 'MTC gives no reason.'}"
        bypassed: true
      # The reason and the slot make this the same finding as the pod's own.
      - reason: "${each.evicted ? 'Evicted' : 'ContainerFailed'}"
        slot: ${each.namespace}/${each.claim}
        forEach: "copying ? mtcFailedAttempts(records) : []"
        about: {like: client, namespace: "${each.namespace}", name: "${each.pod}"}
        message: ${each.message or 'The rsync pod has failed'}
      - reason: RsyncGaveUp
        forEach: volumes.givenUp
        about:
          kind: PersistentVolumeClaim
          what: PVC on source cluster
          cluster: source
          namespace: ${each.pvcReference.namespace or ''}
          name: ${each.pvcReference.name or ''}
        message: MTC has given up on claim ${each.pvcReference.name or ''} after ${each.currentAttempt or 0} rsync
          attempts. Its data is not migrated, whatever the MigMigration says.
